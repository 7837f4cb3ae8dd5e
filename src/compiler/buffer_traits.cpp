#include "compiler/buffer_traits.hpp"

#include <algorithm>
#include <set>

#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

using fusion::Buffer;

/// A run can move an output without gaps as one piece of memory, and never moves an aligned one.
bool is_cheap_to_align(const Graph& graph, const GraphOutput& output) {
  if (output.reuses && graph.inputs()[*output.reuses].is_aligned) return true;
  const Shape& shape = graph[output.node].type.shape;
  const Expr offset = offset_of(identity_index(shape), output.strides);
  return lower_bound(offset) == 0 && upper_bound(offset) == element_count(shape) - 1;
}

/// The positions of the inputs whose memory the kernel writes.
std::set<int> updated_inputs(const Graph& graph, const fusion::Plan& plan,
                             const schedule::BoundKernel& bound) {
  std::set<int> positions;
  for (const tile::Instruction& value : bound.kernel.values) {
    if (!value.is<inst::Store>()) continue;
    const Buffer& buffer = plan.buffers[bound.buffers[value.buffer()]];
    if (buffer.kind != Buffer::Kind::Output) continue;
    if (const auto reused = graph.outputs()[buffer.position].reuses) positions.insert(*reused);
  }
  return positions;
}

BufferTraits gpu_traits(const Graph& graph, const Buffer& buffer) {
  if (buffer.kind == Buffer::Kind::Output) {
    return {.may_align = is_cheap_to_align(graph, graph.outputs()[buffer.position])};
  }
  if (buffer.kind != Buffer::Kind::Input) return {};
  const auto update = std::ranges::find(graph.outputs(), buffer.position, &GraphOutput::reuses);
  return {.is_scalar = graph.inputs()[buffer.position].is_scalar,
          .may_align = update == graph.outputs().end() || is_cheap_to_align(graph, *update)};
}

}  // namespace

std::vector<BufferTraits> buffer_traits(const Graph& graph, const fusion::Plan& plan,
                                        const fusion::Group& group,
                                        const schedule::BoundKernel& bound, const Target& target) {
  const std::set<int> updated = updated_inputs(graph, plan, bound);
  std::vector<BufferTraits> traits;
  for (const fusion::BufferId id : bound.buffers) {
    const Buffer& buffer = plan.buffers[id];
    BufferTraits& own = traits.emplace_back();
    if (target.gpu) {
      own = gpu_traits(graph, buffer);
    } else if (buffer.is_constant && !group.prepares) {
      own.constant_bits =
          (element_count(buffer.type.shape) * bit_width(buffer.type.dtype)).as_constant();
    }
    own.is_updated = buffer.kind == Buffer::Kind::Input && updated.contains(buffer.position);
  }
  return traits;
}

}  // namespace frit::impl
