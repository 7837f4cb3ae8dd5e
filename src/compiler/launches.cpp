#include "compiler/launches.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "compiler/compile_kernel.hpp"
#include "compiler/find_matmul.hpp"
#include "compiler/general_kernel.hpp"
#include "compiler/pieces.hpp"
#include "threads/parallel_for.hpp"

namespace frit::impl {
namespace {

using fusion::Buffer;
using fusion::BufferId;

/// A kernel of the table, and the arguments that it needs if it is a general one.
struct KernelUse {
  int number = 0;
  std::vector<Expr> arguments;

  auto operator<=>(const KernelUse&) const = default;
};

/// The distinct kernels of a compilation.
class KernelTable {
 public:
  /// The number of the kernel, which `compile_new` has to follow. Options count by their address,
  /// and must outlast the table.
  int add(const tile::Kernel& kernel, std::vector<BufferTraits> buffers, const Departure& departure,
          const CompileOptions& options) {
    const auto [entry, is_new] =
        numbers_.try_emplace({kernel, std::move(buffers), departure, &options}, keys_.size());
    if (is_new) keys_.push_back(&entry->first);
    return entry->second;
  }

  void compile_new() {
    const size_t first = compiled_.size();
    compiled_.resize(keys_.size());
    parallel_for(keys_.size() - first, [&](size_t offset) {
      const auto& [kernel, buffers, departure, options] = *keys_[first + offset];
      compiled_[first + offset] = compile_kernel(
          {kernel, options->target, buffers, options->modes.fpmath, departure}, *options);
    });
  }

  [[nodiscard]] const CompiledKernel& operator[](int number) const { return compiled_[number]; }

 private:
  using Key = std::tuple<tile::Kernel, std::vector<BufferTraits>, Departure, const CompileOptions*>;

  std::map<Key, int> numbers_;
  std::vector<const Key*> keys_;
  std::vector<CompiledKernel> compiled_;
};

Launch launch_of(std::string name, const KernelUse& use, const CompiledKernel& compiled) {
  const auto with_arguments = [&](const Expr& expr) {
    if (use.arguments.empty()) return expr;
    return substitute(expr, [&](const AtomNode& size) { return use.arguments[size.slot]; });
  };
  return {.name = std::move(name),
          .kernel = use.number,
          .tasks = with_arguments(compiled.tasks),
          .elements = with_arguments(compiled.elements),
          .cost_per_element = compiled.nanoseconds_per_element,
          .scratch_bytes = with_arguments(compiled.scratch_bytes),
          .threads = compiled.threads,
          .shared_bytes = compiled.shared_bytes,
          .arguments = use.arguments.empty() ? compiled.arguments : use.arguments,
          .stripes = compiled.stripes};
}

/// Makes the signature of `program` ask for the `alignments` that the kernel of `launch` assumes.
void require_alignments(const Launch& launch, std::span<const int> alignments, Program& program) {
  Signature& signature = program.signature;
  for (size_t number = 0; number < alignments.size(); ++number) {
    const auto raise = [&](TensorSpec& spec) {
      spec.alignment = std::max(spec.alignment, alignments[number]);
    };
    const auto [kind, position] = launch.buffers[number];
    if (kind == BufferRef::Kind::Input) raise(signature.inputs[position]);
    if (kind == BufferRef::Kind::Output) raise(signature.outputs[position]);
  }
}

/// Gives `program` the kernels that its launches use, which name them by their numbers in `table`.
void take_kernels(const KernelTable& table, Program& program) {
  std::map<int, int> positions;
  for (Launch& launch : program.launches) {
    const auto [entry, is_new] = positions.try_emplace(launch.kernel, program.kernels.size());
    if (is_new) program.kernels.push_back(table[launch.kernel].code);
    launch.kernel = entry->second;
  }
}

/// Shares out the kernels and the buffers between a program and its preparation.
class LaunchPlanner {
 public:
  LaunchPlanner(const CompileOptions& options, Program& program)
      : options_(options), for_packing_(options), program_(program) {
    // A packing runs once. Its transposes compile several times faster in the narrowest vectors.
    for_packing_.target.vector_bytes = Target().vector_bytes;
    preparation_.target = program.target;
    for (const int position : program.frozen_inputs) {
      preparation_.signature.inputs.push_back(program.signature.inputs[position]);
    }
  }

  void run(std::span<const Piece> pieces, std::span<const Schedule> schedules) {
    std::vector<KernelUse> uses;
    for (const Schedule& schedule : schedules) {
      for (const ScheduledKernel& kernel : schedule.kernels) uses.push_back(add_kernel(kernel));
    }
    kernels_.compile_new();
    for (const KernelUse& use : uses) {
      for (const Packing& packing : kernels_[use.number].packings) add_packing(packing);
    }
    kernels_.compile_new();
    std::span<const KernelUse> left = uses;
    for (size_t position = 0; position < pieces.size(); ++position) {
      const size_t count = schedules[position].kernels.size();
      add_piece(pieces[position], schedules[position], left.first(count));
      left = left.subspan(count);
    }
    take_kernels(kernels_, program_);
    take_kernels(kernels_, preparation_);
    // It checks the frozen inputs even if it has no launches.
    if (!preparation_.launches.empty() || !program_.frozen_inputs.empty()) {
      preparation_.launch_in_order();
      program_.preparation = std::make_shared<const Program>(std::move(preparation_));
    }
  }

 private:
  /// The piece whose launches are being added.
  struct Current {
    const Piece* piece = nullptr;
    const Schedule* schedule = nullptr;
    std::set<BufferId> used_by_runs;
    std::map<std::pair<BufferId, bool>, BufferRef> refs;
  };

  /// `uses` are those of the schedule's kernels.
  void add_piece(const Piece& piece, const Schedule& schedule, std::span<const KernelUse> uses) {
    current_ = {&piece, &schedule};
    const auto first = static_cast<int>(program_.launches.size());
    for (size_t step = 0; step < uses.size(); ++step) {
      note_needs(schedule.kernels[step], kernels_[uses[step].number]);
    }
    for (size_t step = 0; step < uses.size(); ++step) {
      add_launch(schedule.kernels[step], uses[step]);
    }
    program_.pieces.push_back({first, static_cast<int>(program_.launches.size())});
  }

  static bool is_packed_away(const CompiledKernel& compiled, int number) {
    return std::ranges::count(compiled.packings, number, &Packing::destination) > 0;
  }

  /// For a kernel that runs once. None if it keeps code of its own.
  std::optional<KernelUse> add_general(const tile::Kernel& kernel, size_t buffers) {
    std::optional<GeneralKernel> general = program_.target.gpu ? std::nullopt : generalize(kernel);
    if (!general) return std::nullopt;
    return KernelUse{
        kernels_.add(general->kernel, std::vector<BufferTraits>(buffers), {}, for_packing_),
        std::move(general->arguments)};
  }

  KernelUse add_kernel(const ScheduledKernel& kernel) {
    if (kernel.prepares) {
      if (auto use = add_general(kernel.bound.kernel, kernel.buffers.size())) return *use;
    }
    return {kernels_.add(kernel.bound.kernel, kernel.buffers, kernel.departure, options_)};
  }

  KernelUse add_packing(const Packing& packing) {
    if (auto use = add_general(packing.kernel, 2)) return *use;
    return {kernels_.add(packing.kernel, std::vector<BufferTraits>(2), {}, for_packing_)};
  }

  void note_needs(const ScheduledKernel& kernel, const CompiledKernel& compiled) {
    for (int number = 0; !kernel.prepares && number < std::ssize(kernel.bound.buffers); ++number) {
      if (!is_packed_away(compiled, number))
        current_.used_by_runs.insert(kernel.bound.buffers[number]);
    }
  }

  void add_launch(const ScheduledKernel& kernel, const KernelUse& use) {
    const CompiledKernel& compiled = kernels_[use.number];
    const Graph& graph = current_.piece->graph;
    Launch launch = launch_of(kernel.name, use, compiled);
    launch.ops = op_names(graph, current_.schedule->plan.groups[kernel.group]);
    for (const auto& [node, axis] : kernel.bound.checks) {
      const Shape& indexed = graph[graph[node].operands.front()].type.shape;
      launch.checks.push_back({std::string(graph.name_of(node)), axis, indexed[axis]});
    }
    for (const BufferId id : kernel.bound.buffers) {
      const bool is_used = !is_packed_away(compiled, static_cast<int>(launch.buffers.size()));
      launch.buffers.push_back(is_used ? find(id, kernel.prepares) : BufferRef());
    }
    for (const Packing& packing : compiled.packings) {
      launch.buffers.resize(std::max<size_t>(launch.buffers.size(), packing.destination + 1));
      launch.buffers[packing.destination] = panels(packing, kernel.bound.buffers[packing.source]);
    }
    if (program_.target.gpu) {
      launch.matmul = find_plain_matmul(kernel.bound.kernel, options_.modes.fpmath);
    }
    Program& owner = kernel.prepares ? preparation_ : program_;
    require_alignments(launch, compiled.alignments, owner);
    owner.launches.push_back(std::move(launch));
  }

  /// Weights that several kernels read alike are packed once.
  BufferRef panels(const Packing& packing, BufferId source) {
    const KernelUse use = add_packing(packing);
    const BufferRef weights = find(source, /*in_preparation=*/true);
    const auto [entry, is_new] = panels_.try_emplace({weights.kind, weights.position, use});
    if (is_new) {
      Launch launch = launch_of("pack", use, kernels_[use.number]);
      launch.buffers = {weights, add_prepared({packing.type, {packing.elements}})};
      entry->second = launch.buffers.back().position;
      preparation_.launches.push_back(std::move(launch));
    }
    return {BufferRef::Kind::Prepared, entry->second};
  }

  /// As the preparation refers to it.
  BufferRef add_prepared(const TensorType& type) {
    std::vector<TensorSpec>& outputs = preparation_.signature.outputs;
    const auto position = static_cast<int>(outputs.size());
    outputs.push_back({fmt::format("prepared{}", position), DType::U8, {bytes_of(type)}, {1}});
    return {BufferRef::Kind::Output, position};
  }

  BufferRef find(BufferId id, bool in_preparation) {
    const auto known = current_.refs.find({id, in_preparation});
    if (known != current_.refs.end()) return known->second;
    return current_.refs[{id, in_preparation}] = add(id, in_preparation);
  }

  BufferRef add(BufferId id, bool in_preparation) {
    const Piece& piece = *current_.piece;
    const Buffer& buffer = current_.schedule->plan.buffers[id];
    Program& owner = in_preparation ? preparation_ : program_;
    if (buffer.kind == Buffer::Kind::Output) return piece.outputs[buffer.position];
    if (buffer.kind == Buffer::Kind::Input) {
      const BufferRef input = piece.inputs[buffer.position];
      if (!in_preparation) return input;
      const std::vector<int>& frozen = program_.frozen_inputs;
      return {BufferRef::Kind::Input,
              static_cast<int>(std::ranges::find(frozen, input.position) - frozen.begin())};
    }
    if (buffer.kind == Buffer::Kind::Constant) {
      return add_constant(std::get<prim::Constant>(piece.graph[buffer.node].primitive).data, owner);
    }
    if (buffer.is_constant && current_.used_by_runs.contains(id)) {
      if (in_preparation) return add_prepared(buffer.type);
      return {BufferRef::Kind::Prepared, find(id, /*in_preparation=*/true).position};
    }
    owner.temporaries.push_back(bytes_of(buffer.type));
    return {BufferRef::Kind::Temporary, static_cast<int>(owner.temporaries.size()) - 1};
  }

  /// Pieces that read the same bytes share one constant.
  BufferRef add_constant(const SharedBytes& data, Program& owner) {
    const auto [entry, is_new] =
        constants_.try_emplace({data.get(), &owner}, owner.constants.size());
    if (is_new) owner.constants.push_back(data);
    return {BufferRef::Kind::Constant, entry->second};
  }

  CompileOptions options_;
  CompileOptions for_packing_;
  Program& program_;
  Program preparation_;
  KernelTable kernels_;
  Current current_;
  std::map<std::pair<const void*, const Program*>, int> constants_;  ///< Their positions.
  /// By the source in the preparation, and the kernel: their position.
  std::map<std::tuple<BufferRef::Kind, int, KernelUse>, int> panels_;
};

}  // namespace

void add_launches(std::span<const Piece> pieces, std::span<const Schedule> schedules,
                  const CompileOptions& options, Program& program) {
  LaunchPlanner(options, program).run(pieces, schedules);
}

}  // namespace frit::impl
