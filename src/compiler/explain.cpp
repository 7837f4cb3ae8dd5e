#include <algorithm>
#include <map>
#include <set>

#include "compiler/compile.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/ties.hpp"
#include "rewrite/accumulators.hpp"

namespace frit::impl {
namespace {

using fusion::Buffer;
using fusion::BufferId;

template <class T>
void add_once(std::vector<T>& items, const T& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

std::string describe_domain(const tile::Kernel& kernel) {
  std::map<tile::AxisSet, int> stage_counts;
  for (const tile::Stage& stage : tile::ordered_stages(kernel)) {
    if (!stage.inner.empty()) ++stage_counts[stage.inner];
  }
  std::string text = to_string(tile::extents_of(kernel, kernel.parallel_axes()));
  for (const auto& [axes, count] : stage_counts) {
    const bool in_chunks = std::ranges::any_of(
        axes.list(), [&](int axis) { return kernel.axes[axis].window.has_value(); });
    text += fmt::format(" x {} stage{} over {}{}", count, count == 1 ? "" : "s",
                        in_chunks ? "a chunk of " : "", tile::extents_of(kernel, axes));
  }
  return text;
}

/// The elements of `shape` at `sizes`, or without them at the hints.
double count_at(const Shape& shape, std::span<const int64_t> sizes) {
  const auto given = [&](const AtomNode& symbol) -> std::optional<Expr> {
    if (symbol.kind != AtomKind::Size || sizes.empty()) return std::nullopt;
    return sizes[symbol.slot];
  };
  double count = 1;
  for (const Expr& extent : shape) count *= estimate(substitute(extent, given));
  return count;
}

/// For each point that it visits.
int ops_of(const tile::Instruction& instruction) {
  if (const auto* dot = std::get_if<inst::Dot>(&instruction.kind)) {
    return 2 * (dot->words && !dot->has_one_product_per_word ? dot->words->per_word() : 1);
  }
  if (instruction.is<inst::Reduce>()) return 1;
  const std::optional<Op> op = instruction.op();
  if (!op || info(*op).result == Result::Chosen || op == Op::Select) return 0;
  return op == Op::MulAdd ? 2 : 1;
}

/// Of the types that `counts` accepts. Putting words together is no part of what the graph asks
/// for.
double count_ops(const tile::Kernel& kernel, std::span<const int64_t> sizes,
                 bool (*counts)(DType)) {
  const std::vector<tile::AxisSet> varying = tile::varying_axes(kernel);
  std::set<tile::ValueId> of_words;
  for (const tile::Instruction& value : kernel.values) {
    if (!value.is<inst::Dot>() || !value.as<inst::Dot>().words) continue;
    for (const tile::ValueId id : tile::cone(kernel, value.operands)) {
      if (kernel[id].type == DType::U32) of_words.insert(id);
    }
  }
  double ops = 0;
  for (tile::ValueId id = 0; id < varying.size(); ++id) {
    const auto* dot = std::get_if<inst::Dot>(&kernel[id].kind);
    if (!counts(dot != nullptr ? dot->sum_type(kernel[id].type) : kernel[id].type) ||
        of_words.contains(id))
      continue;
    Shape lengths;
    for (const int axis : (varying[id] | kernel[id].inner).list()) {
      lengths.push_back(kernel.axes[axis].visited_length());
    }
    ops += ops_of(kernel[id]) * count_at(lengths, sizes);
  }
  return ops;
}

/// The bytes that a kernel reads from, or writes to, each buffer. No element counts twice.
template <class Direction>
std::map<BufferId, double> traffic(const fusion::Plan& plan, const schedule::BoundKernel& bound,
                                   std::span<const int64_t> sizes) {
  const std::vector<tile::AxisSet> varying = tile::varying_axes(bound.kernel);
  std::map<BufferId, double> bytes;
  for (tile::ValueId id = 0; id < varying.size(); ++id) {
    if (!bound.kernel[id].is<Direction>()) continue;
    const BufferId buffer = bound.buffers[bound.kernel[id].buffer()];
    const TensorType& type = plan.buffers[buffer].type;
    const auto bytes_of = [&](const Shape& shape) {
      return count_at(shape, sizes) * bit_width(type.dtype) / 8;
    };
    bytes[buffer] = std::min(bytes[buffer] + bytes_of(tile::extents_of(bound.kernel, varying[id])),
                             bytes_of(type.shape));
  }
  return bytes;
}

Explanation::Refusal why_in_phases(const Graph& graph, const fusion::Group& group, int producer) {
  const NodeId node =
      group.scatter() != nullptr ? group.scatter()->node : group.stages.begin()->first;
  const auto reason =
      group.is<fusion::form::Scatter>() ? fusion::Refusal::LastUpdate : fusion::Refusal::FewRows;
  return {std::string(graph.name_of(node)), producer, std::string(to_string(reason))};
}

std::vector<std::string> products_of(const ScheduledKernel& kernel, const CompileOptions& options) {
  if (!kernel.bound.kernel.has<inst::Dot>()) return {};
  const LoweringJob job = job_of(kernel, options);
  return product_instructions(job, choose_plan(job));
}

/// The kernels that a run launches.
std::vector<const ScheduledKernel*> launched(const Schedule& schedule) {
  std::vector<const ScheduledKernel*> kernels;
  for (const ScheduledKernel& kernel : schedule.kernels) {
    if (!kernel.prepares) kernels.push_back(&kernel);
  }
  return kernels;
}

/// Adds the kernels and the refusals of one piece after another to an explanation.
class Describer {
 public:
  Describer(const Graph& source, const Steps& steps, std::span<const int64_t> sizes)
      : source_(source), sizes_(sizes) {
    note_moves(steps);
  }

  void add(const Piece& piece, const Schedule& schedule) {
    const fusion::Plan& plan = schedule.plan;
    const std::vector<const ScheduledKernel*> kernels = launched(schedule);
    writers_.clear();
    passed_on_.clear();
    for (size_t step = 0; step < kernels.size(); ++step) {
      const size_t group = kernels[step]->group;
      const bool is_last_phase = step > 0 && kernels[step - 1]->group == group &&
                                 (step + 1 == kernels.size() || kernels[step + 1]->group != group);
      if (is_last_phase) {
        explanation.refusals.push_back(
            why_in_phases(piece.graph, plan.groups[group], number() - 1));
      }
      explanation.kernels.push_back(describe(piece, plan, *kernels[step]));
    }
    for (const auto& [node, writer] : passed_on_) {
      explanation.refusals.push_back({std::string(piece.graph.name_of(node)), writer.kernel,
                                      std::string(to_string(plan.refusals.at(node))),
                                      writer.rolls});
    }
  }

  Explanation explanation;

 private:
  struct Writer {
    int kernel = 0;
    size_t group = 0;
    bool rolls = false;
  };

  /// Of the next kernel.
  [[nodiscard]] int number() const { return static_cast<int>(explanation.kernels.size()); }

  Explanation::Kernel describe(const Piece& piece, const fusion::Plan& plan,
                               const ScheduledKernel& scheduled) {
    const schedule::BoundKernel& bound = scheduled.bound;
    Explanation::Kernel kernel{.name = scheduled.name,
                               .domain = describe_domain(bound.kernel),
                               .ops = op_names(piece.graph, plan.groups[scheduled.group]),
                               .flops = count_ops(bound.kernel, sizes_, is_float),
                               .integer_ops = count_ops(bound.kernel, sizes_, is_integer),
                               .within = piece.within};
    for (const auto& [id, bytes] : traffic<inst::Load>(plan, bound, sizes_)) {
      kernel.bytes += bytes;
      const Buffer& buffer = plan.buffers[id];
      if (buffer.kind == Buffer::Kind::Input) note_read(piece.inputs[buffer.position], kernel);
      if (!writers_.contains(id)) continue;
      add_once(kernel.reads_from, writers_[id].kernel);
      if (writers_[id].group != scheduled.group) passed_on_[buffer.node] = writers_[id];
    }
    for (const auto& [id, bytes] : traffic<inst::Store>(plan, bound, sizes_)) {
      kernel.bytes += bytes;
      const Buffer& buffer = plan.buffers[id];
      if (buffer.kind == Buffer::Kind::Output) note_write(piece, buffer.position, kernel);
      if (writers_.contains(id)) add_once(kernel.reads_from, writers_[id].kernel);
      writers_[id] = {number(), scheduled.group, scheduled.buffers[bound.find(id)].rolls};
    }
    return kernel;
  }

  void note_moves(const Steps& steps) {
    for_each_step(steps, [&](const Step& each) {
      if (const auto* append = std::get_if<step::Append>(&each.kind)) {
        moves_[append->from].push_back(append->to);
      } else if (const auto* swap = std::get_if<step::Swap>(&each.kind)) {
        moves_[swap->first].push_back(swap->second);
      }
    });
  }

  void note_read(const BufferRef& place, Explanation::Kernel& kernel) {
    if (place.kind == BufferRef::Kind::Input) {
      kernel.inputs.push_back(source_.inputs()[place.position].name);
      return;
    }
    for (const int writer : variable_writers_[place.position]) add_once(kernel.reads_from, writer);
  }

  void note_write(const Piece& piece, int output, Explanation::Kernel& kernel) {
    const BufferRef place = piece.outputs[output];
    if (place.kind == BufferRef::Kind::Output) {
      kernel.outputs.push_back(source_.outputs()[place.position].name);
      return;
    }
    variable_writers_[place.position].push_back(number());
    for (const int variable : moves_[place.position])
      variable_writers_[variable].push_back(number());
    explanation.refusals.push_back(
        {kernel.ops.back(), number(), "a branch, a loop or a computed size comes before its use"});
  }

  const Graph& source_;
  std::span<const int64_t> sizes_;
  std::map<int, std::vector<int>> variable_writers_;
  std::map<int, std::vector<int>> moves_;  ///< By variable: where steps pass its contents on to.
  // Within the current piece.
  std::map<BufferId, Writer> writers_;
  std::map<NodeId, Writer> passed_on_;
};

Explanation describe(const Graph& source, const ScheduledProgram& program,
                     std::span<const int64_t> sizes) {
  Describer describer(source, program.steps, sizes);
  for (size_t piece = 0; piece < program.pieces.size(); ++piece) {
    describer.add(program.pieces[piece], program.schedules[piece]);
  }
  return std::move(describer.explanation);
}

}  // namespace

Explanation explain(const Graph& source, const CompileOptions& options,
                    std::span<const int64_t> sizes) {
  const Graph tied = apply_ties(source, options).graph;
  const ScheduledProgram program = schedule_program(tied, options);
  Explanation explanation = describe(tied, program, sizes);
  auto described = explanation.kernels.begin();
  for (const Schedule& schedule : program.schedules) {
    for (const ScheduledKernel* kernel : launched(schedule)) {
      (described++)->products = products_of(*kernel, options);
    }
  }
  explanation.modes = options.modes;
  for (const Piece& piece : program.pieces) {
    std::ranges::move(accumulators_of(piece.graph), std::back_inserter(explanation.accumulators));
  }
  const CompileOptions unfused{.target = options.target, .fuse = false, .modes = options.modes};
  for (const Explanation::Kernel& kernel :
       describe(source, schedule_program(source, unfused), sizes).kernels) {
    ++explanation.unfused_kernels;
    explanation.unfused_bytes += kernel.bytes;
  }
  return explanation;
}

}  // namespace frit::impl
