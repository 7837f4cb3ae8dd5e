#include "fuzz/exercise.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "api/host_copy.hpp"
#include "compiler/compile.hpp"
#include "device/cpu/cpu_device.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/guarded_allocator.hpp"
#include "helpers/random.hpp"
#include "reference/compare.hpp"
#include "reference/evaluate.hpp"
#include "runtime/executable.hpp"
#include "support/interrupt.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::testing {
namespace {

constexpr NodeId kMostCompiledNodes = 80;
constexpr int64_t kMostBlockBytes = 16 << 20;
constexpr double kMostRunElements = 30'000;

void check_round_trip(const std::string& text) {
  try {
    insist(text::print(text::parse(text)) == text, "a graph changes when it is read back");
  } catch (const Error& error) {
    insist(false, fmt::format("a printed graph is refused: {}", error.what()));
  }
}

std::vector<NamedSize> small_sizes(const Graph& graph, Random& random) {
  std::vector<NamedSize> sizes;
  for (int slot = 0; const SizeSymbol& symbol : graph.sizes()) {
    if (graph.scopes().definer_of(slot++)) continue;
    const int64_t wanted = std::clamp(random.below(20), symbol.min, symbol.max);
    sizes.push_back({symbol.name, checked_mul(ceil_div(wanted, symbol.divisor), symbol.divisor)});
  }
  return sizes;
}

/// The elements of all the nodes, where an empty axis counts as 1 and a product as one element.
double work_of(const Graph& graph, std::span<const int64_t> sizes) {
  const auto count = [&](std::span<const Expr> shape) {
    double product = 1;
    for (const Expr& size : shape) product *= std::max<double>(evaluate(size, sizes), 1);
    return product;
  };
  double work = 0;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    const auto* contract = node.as<prim::Contract>();
    const std::span<const Expr> depth =
        contract == nullptr
            ? std::span<const Expr>()
            : std::span(graph[node.operands[0]].type.shape).last(contract->depth_axes);
    work += count(node.type.shape) * count(depth);
  }
  return work;
}

/// A kernel cannot be stopped, so a measured size counts as its bound. The other computed ones grow
/// only from one iteration to the next.
std::vector<int64_t> worst_sizes(const Graph& graph, std::span<const int64_t> sizes) {
  constexpr int64_t kTypical = 4;
  constexpr int64_t kTooLarge = 1 << 20;
  std::vector<int64_t> values(sizes.begin(), sizes.end());
  for (int slot = 0; slot < std::ssize(values); ++slot) {
    const std::optional<NodeId> definer = graph.scopes().definer_of(slot);
    if (!definer) continue;
    const int64_t most = graph[*definer].is<prim::Measure>() ? kTooLarge : kTypical;
    values[slot] = std::min(graph.sizes()[slot].max, most);
  }
  return values;
}

/// Whether floats are only moved, so that every correct evaluation gives the same results.
bool is_exact(const Graph& graph) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph[id];
    const bool only_moves = node.operands.empty() || node.is<prim::View>() ||
                            node.is<prim::Concat>() || node.is<prim::Gather>() || is_control(node);
    if (is_float(real_type(node.type.dtype)) && !only_moves) return false;
  }
  return true;
}

/// While it lasts, a loop that goes on for long is refused, in a run or in the reference.
class Deadline {
 public:
  explicit Deadline(bool is_needed) {
    if (is_needed) set_interrupt_check({refuse_if_late, this});
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { set_interrupt_check({}); }

 private:
  using Clock = std::chrono::steady_clock;

  static int refuse_if_late(void* self) {
    require(Clock::now() < static_cast<Deadline*>(self)->end_, Status::RuntimeError,
            "the run takes too long");
    return 0;
  }

  Clock::time_point end_ = Clock::now() + std::chrono::milliseconds(200);
};

void run_and_compare(const Graph& graph, const Program& program, Random& random) {
  const std::vector<NamedSize> named = small_sizes(graph, random);
  const std::vector<const TensorRef*> none(graph.inputs().size());
  const SizeValues sizes = SizeBinder(program.signature).suggest(none, named);
  if (work_of(graph, worst_sizes(graph, sizes)) > kMostRunElements) return;

  const Executable executable(program, cpu_device());
  GuardedAllocator allocator(random.one_of({Guard::Before, Guard::After}), kMostBlockBytes);
  const RunContext context{.allocator = &allocator};
  std::vector<Tensor> tensors;
  tensors.reserve(graph.inputs().size());
  const auto allocate = [&](const TensorSpec& spec) {
    return tensors.emplace_back(executable.allocate(spec, sizes, context)).ref();
  };

  std::vector<TensorRef> inputs;
  std::vector<reference::HostTensor> values;
  for (const TensorSpec& spec : program.signature.inputs) {
    api::for_each_element(inputs.emplace_back(allocate(spec)),
                          [&](std::byte* data, int64_t offset, int64_t /*position*/) {
                            Scalar::from_int(spec.dtype, random.below(2)).store(data, offset);
                          });
    values.push_back(api::dense_copy(inputs.back()));
  }
  const Deadline deadline(graph.scopes().has_control());
  const std::vector<Tensor> outputs = executable.run_and_allocate(inputs, named, context);

  const std::vector<reference::HostTensor> expected = reference::evaluate(graph, sizes, values);
  if (!is_exact(graph)) return;
  for (size_t position = 0; position < outputs.size(); ++position) {
    const reference::Comparison comparison =
        reference::compare(api::dense_copy(outputs[position].ref()), expected[position]);
    insist(comparison.passed(), to_string(comparison));
  }
}

}  // namespace

void allowing_refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    insist(!std::string_view(error.what()).ends_with("This is a bug in Frit."), error.what());
  }
}

void insist(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

void exercise(const Graph& graph, Steps steps) {
  const std::string text = text::print(graph);
  check_round_trip(text);
  if (steps == Steps::Sample && graph.node_count() > kMostCompiledNodes) return;

  Random random(std::hash<std::string>()(text));
  const auto one_time_in = [&](int count, const std::function<void()>& step) {
    if (steps == Steps::All || random.one_in(count)) allowing_refusal(step);
  };
  one_time_in(10, [&] { std::ignore = explain(graph, {}); });
  for (const char* gpu : {"sm_90", "gfx942", "gfx1100"}) {
    one_time_in(24, [&] {
      std::ignore = emit_listing(graph, {.target = find_target(gpu)}, Listing::Kernel);
    });
  }
  for (const Target& cpu : targets_of_each_width()) {
    one_time_in(12, [&] { run_and_compare(graph, compile(graph, {.target = cpu}), random); });
  }
}

}  // namespace frit::impl::testing
