#include "compiler/launches.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "compiler/compile_kernel.hpp"
#include "compiler/find_matmul.hpp"
#include "threads/parallel_for.hpp"

namespace frit::impl {
namespace {

using fusion::Buffer;
using fusion::BufferId;

/// The distinct kernels of a compilation.
class KernelTable {
 public:
  /// The number of the kernel, which `compile_new` has to follow. Options count by their address,
  /// and must outlast the table.
  int add(const tile::Kernel& kernel, std::vector<BufferTraits> buffers,
          const CompileOptions& options) {
    const auto [entry, is_new] =
        numbers_.try_emplace({kernel, std::move(buffers), &options}, keys_.size());
    if (is_new) keys_.push_back(&entry->first);
    return entry->second;
  }

  void compile_new() {
    const size_t first = compiled_.size();
    compiled_.resize(keys_.size());
    parallel_for(keys_.size() - first, [&](size_t offset) {
      const auto& [kernel, buffers, options] = *keys_[first + offset];
      compiled_[first + offset] = compile_kernel(kernel, buffers, *options);
    });
  }

  [[nodiscard]] const CompiledKernel& operator[](int number) const { return compiled_[number]; }

 private:
  using Key = std::tuple<tile::Kernel, std::vector<BufferTraits>, const CompileOptions*>;

  std::map<Key, int> numbers_;
  std::vector<const Key*> keys_;
  std::vector<CompiledKernel> compiled_;
};

Expr bytes_of(const TensorType& type) {
  return ceil_div(element_count(type.shape) * bit_width(type.dtype), 8);
}

Launch launch_of(std::string name, int number, const CompiledKernel& compiled) {
  return {.name = std::move(name),
          .kernel = number,
          .tasks = compiled.tasks,
          .elements = compiled.elements,
          .cost_per_element = compiled.nanoseconds_per_element,
          .scratch_bytes = compiled.scratch_bytes,
          .threads = compiled.threads,
          .shared_bytes = compiled.shared_bytes};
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
  LaunchPlanner(const Graph& graph, const Schedule& schedule, const CompileOptions& options,
                Program& program)
      : graph_(graph),
        schedule_(schedule),
        options_(options),
        for_packing_(options),
        program_(program) {
    // A packing runs once. Its transposes compile several times faster in the narrowest vectors.
    for_packing_.target.vector_bytes = Target().vector_bytes;
    preparation_.target = program.target;
    for (const int position : program.frozen_inputs) {
      preparation_.signature.inputs.push_back(program.signature.inputs[position]);
    }
  }

  void run() {
    std::vector<int> numbers;
    for (const ScheduledKernel& kernel : schedule_.kernels) {
      numbers.push_back(kernels_.add(kernel.bound.kernel, kernel.buffers, options_));
    }
    kernels_.compile_new();
    for (size_t step = 0; step < numbers.size(); ++step) {
      note_needs(schedule_.kernels[step], kernels_[numbers[step]]);
    }
    kernels_.compile_new();
    for (size_t step = 0; step < numbers.size(); ++step) {
      add_launch(schedule_.kernels[step], numbers[step]);
    }
    take_kernels(kernels_, program_);
    take_kernels(kernels_, preparation_);
    // It checks the frozen inputs even if it has no launches.
    if (!preparation_.launches.empty() || !program_.frozen_inputs.empty()) {
      program_.preparation = std::make_shared<const Program>(std::move(preparation_));
    }
  }

 private:
  static bool is_packed_away(const CompiledKernel& compiled, int number) {
    return std::ranges::count(compiled.packings, number, &Packing::destination) > 0;
  }

  int add_packing(const Packing& packing) {
    return kernels_.add(packing.kernel, std::vector<BufferTraits>(2), for_packing_);
  }

  void note_needs(const ScheduledKernel& kernel, const CompiledKernel& compiled) {
    for (const Packing& packing : compiled.packings) add_packing(packing);
    for (int number = 0; !kernel.prepares && number < std::ssize(kernel.bound.buffers); ++number) {
      if (!is_packed_away(compiled, number)) used_by_runs_.insert(kernel.bound.buffers[number]);
    }
  }

  void add_launch(const ScheduledKernel& kernel, int number) {
    const CompiledKernel& compiled = kernels_[number];
    Launch launch = launch_of(kernel.name, number, compiled);
    for (const auto& [node, axis] : kernel.bound.checks) {
      const Shape& indexed = graph_[graph_[node].operands.front()].type.shape;
      launch.checks.push_back({std::string(graph_.name_of(node)), axis, indexed[axis]});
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
    const int number = add_packing(packing);
    const auto [entry, is_new] = panels_.try_emplace({source, number});
    if (is_new) {
      Launch launch = launch_of("pack", number, kernels_[number]);
      launch.buffers = {find(source, /*in_preparation=*/true),
                        add_prepared({packing.type, {packing.elements}})};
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
    if (const auto known = refs_.find({id, in_preparation}); known != refs_.end()) {
      return known->second;
    }
    return refs_[{id, in_preparation}] = add(id, in_preparation);
  }

  BufferRef add(BufferId id, bool in_preparation) {
    const Buffer& buffer = schedule_.plan.buffers[id];
    Program& owner = in_preparation ? preparation_ : program_;
    if (buffer.kind == Buffer::Kind::Output) return {BufferRef::Kind::Output, buffer.position};
    if (buffer.kind == Buffer::Kind::Input) {
      const std::vector<int>& frozen = program_.frozen_inputs;
      const auto among_frozen = std::ranges::find(frozen, buffer.position) - frozen.begin();
      return {BufferRef::Kind::Input,
              in_preparation ? static_cast<int>(among_frozen) : buffer.position};
    }
    if (buffer.kind == Buffer::Kind::Constant) {
      owner.constants.push_back(std::get<prim::Constant>(graph_[buffer.node].primitive).data);
      return {BufferRef::Kind::Constant, static_cast<int>(owner.constants.size()) - 1};
    }
    if (buffer.is_constant && used_by_runs_.contains(id)) {
      if (in_preparation) return add_prepared(buffer.type);
      return {BufferRef::Kind::Prepared, find(id, /*in_preparation=*/true).position};
    }
    owner.temporaries.push_back(bytes_of(buffer.type));
    return {BufferRef::Kind::Temporary, static_cast<int>(owner.temporaries.size()) - 1};
  }

  const Graph& graph_;
  const Schedule& schedule_;
  CompileOptions options_;
  CompileOptions for_packing_;
  Program& program_;
  Program preparation_;
  KernelTable kernels_;
  std::set<BufferId> used_by_runs_;
  std::map<std::pair<BufferId, bool>, BufferRef> refs_;
  std::map<std::pair<BufferId, int>, int> panels_;  ///< By source and kernel: their position.
};

}  // namespace

void add_launches(const Graph& graph, const Schedule& schedule, const CompileOptions& options,
                  Program& program) {
  LaunchPlanner(graph, schedule, options, program).run();
}

}  // namespace frit::impl
