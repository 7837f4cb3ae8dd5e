#include "helpers/check_graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <random>
#include <tuple>

#include "helpers/engines.hpp"
#include "helpers/graphs.hpp"
#include "helpers/guarded_allocator.hpp"
#include "helpers/guarded_tensor.hpp"
#include "reference/evaluate.hpp"
#include "runtime/executable.hpp"

namespace frit::impl::testing {
namespace {

using reference::evaluate_all;
using reference::HostTensor;

template <class T>
std::optional<T> find_named(const std::map<std::string, T>& entries, const std::string& name) {
  const auto entry = entries.find(name);
  return entry == entries.end() ? std::nullopt : std::optional(entry->second);
}

void randomize(HostTensor& tensor, int64_t integers_below, std::mt19937_64& random) {
  const DType type = tensor.dtype();
  std::uniform_real_distribution<double> floats(-2, 2);
  std::uniform_int_distribution<int64_t> integers(0, type == DType::Bool ? 1 : integers_below - 1);
  for (int64_t position = 0; position < tensor.element_count(); ++position) {
    if (is_complex(type)) {
      const auto part = [&] { return Scalar::from_double(real_type(type), floats(random)); };
      const Scalar real = part();
      tensor.set(position, Scalar::from_parts(real, part()));
    } else {
      tensor.set(position, is_float(type) ? Scalar::from_double(type, floats(random))
                                          : Scalar::from_int(type, integers(random)));
    }
  }
}

/// A trial with all its values, and the outputs that the reference gives for them.
class PreparedTrial {
 public:
  PreparedTrial(const Graph& graph, const Trial& trial) : graph_(graph), trial_(trial) {
    for (const auto& [name, value] : trial.sizes) {
      EXPECT_TRUE(graph.find_size(name)) << "the graph has no size " << name;
    }
    for (const SizeSymbol& symbol : graph.sizes()) {
      sizes_.push_back(find_named(trial.sizes, symbol.name).value_or(symbol.hint));
      const bool is_computed =
          graph.scopes().definer_of(static_cast<int>(sizes_.size()) - 1).has_value();
      if (!is_computed) named_sizes_.push_back({symbol.name, sizes_.back()});
    }
    std::mt19937_64 random(1);
    for (const GraphInput& input : graph.inputs()) inputs_.push_back(input_values(input, random));
    expected_ = reference::evaluate(graph, sizes_, inputs_);
  }

  void check(const Program& program, Guard guard) const {
    SCOPED_TRACE(fmt::format("sizes [{}], guard pages {}", join(sizes_),
                             guard == Guard::Before ? "before" : "after"));
    Device& device = device_for(program.target);
    Mirror mirror(device);
    const auto on_device = [&](const GuardedTensor& tensor) {
      TensorRef ref = tensor.ref();
      ref.data = mirror.upload(tensor.pages(), ref.data);
      return ref;
    };
    std::deque<GuardedTensor> inputs;
    std::vector<TensorRef> input_refs;
    for (const GraphInput& input : graph_.inputs()) {
      GuardedTensor& tensor = add_tensor(inputs, input.node, input.strides, guard);
      tensor.store(inputs_[input_refs.size()]);
      input_refs.push_back(input.is_scalar ? tensor.ref() : on_device(tensor));
    }
    std::deque<GuardedTensor> new_outputs;
    std::vector<const GuardedTensor*> outputs;
    std::vector<TensorRef> output_refs;
    for (const GraphOutput& output : graph_.outputs()) {
      outputs.push_back(output.reuses ? &inputs[*output.reuses]
                                      : &add_output(new_outputs, outputs.size(), guard));
      output_refs.push_back(on_device(*outputs.back()));
    }

    std::vector<TensorRef> frozen;
    for (const int position : program.frozen_inputs) frozen.push_back(input_refs[position]);
    GuardedAllocator workspace(guard);
    const RunContext context{.allocator = device.accelerator() == nullptr ? &workspace : nullptr};
    Executable(program, device, frozen).run(input_refs, output_refs, named_sizes_, context);
    mirror.download();

    for (size_t k = 0; k < outputs.size(); ++k) check_output(k, *outputs[k]);
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (std::ranges::count(outputs, &inputs[k]) == 0) check_unchanged(k, inputs[k]);
    }
  }

 private:
  GuardedTensor& add_tensor(std::deque<GuardedTensor>& tensors, NodeId node, const Strides& strides,
                            Guard guard) const {
    const TensorType& type = graph_[node].type;
    return tensors.emplace_back(type.dtype, evaluate_all(type.shape, sizes_),
                                evaluate_all(strides, sizes_), guard);
  }

  /// One with computed sizes has the shape that the reference gave it, and is row-major.
  GuardedTensor& add_output(std::deque<GuardedTensor>& tensors, size_t position,
                            Guard guard) const {
    const GraphOutput& output = graph_.outputs()[position];
    const auto is_computed = [&](const Expr& size) {
      return graph_.scopes().has_computed_sizes(size);
    };
    if (std::ranges::none_of(graph_[output.node].type.shape, is_computed)) {
      return add_tensor(tensors, output.node, output.strides, guard);
    }
    const HostTensor& expected = expected_[position];
    return tensors.emplace_back(expected.dtype(), expected.shape(),
                                row_major_strides(expected.shape()), guard);
  }

  /// The values pass through memory, since strides may make elements share it.
  HostTensor input_values(const GraphInput& input, std::mt19937_64& random) const {
    std::deque<GuardedTensor> storage;
    GuardedTensor& tensor = add_tensor(storage, input.node, input.strides, Guard::Before);
    std::optional<HostTensor> values = find_named(trial_.inputs, input.name);
    if (!values) randomize(values.emplace(tensor.load()), trial_.integers_below, random);
    tensor.store(*values);
    return tensor.load();
  }

  void check_output(size_t position, const GuardedTensor& tensor) const {
    const std::string& name = graph_.outputs()[position].name;
    const reference::Comparison comparison =
        reference::compare(tensor.load(), expected_[position], find_named(trial_.tolerances, name));
    EXPECT_TRUE(comparison.passed()) << "output " << name << ": " << to_string(comparison);
    EXPECT_TRUE(tensor.gaps_are_untouched()) << "a write missed the elements of output " << name;
  }

  void check_unchanged(size_t position, const GuardedTensor& tensor) const {
    const bool same = std::ranges::equal(tensor.load().bytes(), inputs_[position].bytes());
    EXPECT_TRUE(same && tensor.gaps_are_untouched())
        << "input " << graph_.inputs()[position].name << " was written to";
  }

  const Graph& graph_;
  const Trial& trial_;
  std::vector<int64_t> sizes_;
  std::vector<NamedSize> named_sizes_;
  std::vector<HostTensor> inputs_;
  std::vector<HostTensor> expected_;
};

Target target_of_width(int vector_bytes) {
  for (const Target& target : cpu_targets()) {
    if (target.vector_bytes == vector_bytes && runs_on_host(target)) return target;
  }
  Target target = host_target();  // LLVM splits vectors that are wider than the registers.
  target.vector_bytes = vector_bytes;
  target.dot_instructions = {};
  target.tuning.cores = 2;  // The number of kernels depends on it.
  return target;
}

/// Where a GPU is tested, it stands in for the CPUs.
std::vector<CompileOptions> for_tested_engine(const std::vector<CompileOptions>& options) {
  const Target& tested = tested_device().target();
  if (!tested.gpu) return options;
  const auto fields = [](const CompileOptions& option) {
    return std::tie(option.target.name, option.fuse, option.modes, option.frozen_inputs,
                    option.target.tuning.split.reductions.least_saving);
  };
  std::vector<CompileOptions> distinct;
  for (CompileOptions option : options) {
    const bool splits_eagerly = option.target.tuning.split.reductions.least_saving == 0;
    if (!option.target.gpu) option.target = tested;
    if (splits_eagerly) option.target.tuning = splitting_eagerly(option.target.tuning);
    if (std::ranges::count(distinct, fields(option), fields) == 0) distinct.push_back(option);
  }
  return distinct;
}

}  // namespace

std::vector<Target> targets_of_each_width() {
  return {target_of_width(16), target_of_width(32), target_of_width(64)};
}

Tuning cascading_eagerly(Tuning tuning) {
  tuning.cascade = {.least_share_of_l2 = 0,
                    .stripe_share_of_l2 = 0,
                    .most_share_of_l2 = INFINITY,
                    .starts_per_core = 0};
  return tuning;
}

Tuning moving_taps_eagerly(Tuning tuning) {
  if (tuning.few_filters) tuning.few_filters = {.least_channels = 0, .most_share = INFINITY};
  return tuning;
}

Tuning splitting_eagerly(Tuning tuning) {
  tuning.cores = 16;
  SplitTuning& split = tuning.split;
  for (SplitRule* rule : {&split.reductions, &split.products, &split.streams, &split.scans,
                          &split.sorts, &split.selections}) {
    if (std::isinf(rule->least_saving)) continue;  // The target cannot run such a split.
    *rule = {.least_saving = 0, .least_length = 3, .least_elements = 1, .tasks_per_core = 8};
  }
  return tuning;
}

int checked_kernel_count(const Graph& graph, const std::vector<Trial>& trials,
                         const std::vector<CompileOptions>& options) {
  std::vector<PreparedTrial> prepared;
  for (const Trial& trial : trials) prepared.emplace_back(graph, trial);
  int kernels = 0;
  for (const CompileOptions& option : for_tested_engine(options)) {
    SCOPED_TRACE(fmt::format("target {} with {}-byte vectors, {}, inputs [{}] frozen",
                             option.target.name, option.target.vector_bytes,
                             option.fuse ? "fused" : "unfused", join(option.frozen_inputs)));
    const Program program = compile(graph, option);
    kernels = std::max(kernels, static_cast<int>(program.launches.size()));
    for (const PreparedTrial& trial : prepared) {
      trial.check(program, Guard::Before);
      trial.check(program, Guard::After);
    }
  }
  return kernels;
}

int checked_kernel_count(const Graph& graph, const std::vector<Trial>& trials) {
  std::vector<CompileOptions> options;
  for (const Target& target : targets_of_each_width()) options.push_back({.target = target});
  return checked_kernel_count(graph, trials, options);
}

int checked_kernel_count(std::string_view statements, const std::vector<Trial>& trials) {
  return checked_kernel_count(graph_of(statements), trials);
}

}  // namespace frit::impl::testing
