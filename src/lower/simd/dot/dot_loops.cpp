#include "lower/simd/dot/dot_loops.hpp"

#include <algorithm>
#include <set>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {

using lane::Value;
using tile::AxisSet;

DotLoops::DotLoops(Task& task, const StagePlan& stage)
    : task_(task),
      stage_(stage),
      plan_(stage.dot.value()),
      column_(stage.vector_axis.value()),
      outside_(task.point()) {
  const AxisSet spanned = task.looped() | stage.stage.kept;
  rows_ = spanned - outside_.context().varying[plan_.vector_factor];
  batch_ = spanned - rows_ - AxisSet::of(column_);
}

void DotLoops::over_blocks(const std::function<void()>& body) const {
  std::vector<DotPlan::Block> blocks;
  for (const int axis : batch_.list()) blocks.push_back({axis, 1});
  blocks.insert(blocks.end(), plan_.depth_blocks.begin(), plan_.depth_blocks.end());
  task_.unless_empty(stage_.stage.axes(), [&] { over_blocks(blocks, body); });
}

void DotLoops::over_blocks(std::span<const DotPlan::Block> blocks,
                           const std::function<void()>& body) const {
  if (blocks.empty()) return body();
  task_.over_blocks(blocks[0].axis, blocks[0].length,
                    [&] { over_blocks(blocks.subspan(1), body); });
}

void DotLoops::over_panels(const std::function<void()>& body) const {
  task_.over_blocks(column_, stage_.width(), [&] {
    if (!plan_.packed.empty()) task_.point().confine_to_block(column_, stage_.width());
    body();
  });
}

std::vector<int> DotLoops::strip_heights(int number, int64_t rows_each) const {
  const tile::Axis& axis = outside_.context().kernel.axes[number];
  const int tallest = plan_.rows;
  std::set<int, std::greater<>> heights;
  const auto cover = [&](int64_t length) {
    if (length >= tallest) heights.insert(tallest);
    if (length % tallest != 0) heights.insert(static_cast<int>(length % tallest));
  };
  if (const std::optional<int64_t> whole = axis.extent.as_constant(); whole && !axis.window) {
    cover(std::min(*whole, task_.longest(number)) * rows_each);
    cover(*whole % task_.longest(number) * rows_each);
  } else {
    heights = {tallest, std::max(tallest / 2, 1), 1};
  }
  return {heights.begin(), heights.end()};
}

Value DotLoops::follows_a_block(const Point& point) const {
  Expr progress = 0;
  for (const DotPlan::Block& block : plan_.depth_blocks) {
    progress = progress + point.range(block.axis).begin - outside_.range(block.axis).begin;
  }
  return point.scalar(progress) > 0;
}

/// After a tile's last panel comes its first in the next block, and after the last block the next
/// tile.
Value DotLoops::next_panel() const {
  Point corner = task_.point();
  if (!plan_.prefetch) return corner.builder().index(0);
  const tile::Kernel& kernel = corner.context().kernel;
  for (const int axis : (batch_ | stage_.stage.inner | AxisSet::of(column_)).list()) {
    corner.bind(axis, corner.scalar(corner.range(axis).begin));
  }
  // All of these count steps, each of which reads one width of a panel.
  Expr depth = 1;
  Expr done = 0;
  Expr block = 1;
  for (const int axis : stage_.stage.inner.list()) {
    depth = depth * kernel.axes[axis].extent;
    done = (done * kernel.axes[axis].extent) + corner.range(axis).begin;
    block = block * corner.range(axis).length();
  }
  const tile::Range& tile = outside_.range(column_);
  const Expr earlier_panels = floor_div(corner.range(column_).begin - tile.begin, stage_.width());
  const Value is_last_panel = corner.scalar(tile.end - corner.range(column_).end) <= 0;
  const Value is_last_block = corner.scalar(depth - done - block) <= 0;
  const Value after_tile = select(is_last_block, corner.scalar(depth - done),
                                  corner.scalar(block - (earlier_panels * depth)));
  const Value steps = select(is_last_panel, after_tile, corner.scalar(depth));
  const tile::ValueId load = plan_.prefetch->load;
  const Value element = corner.scalar(corner.location(load).offset) + (steps * stage_.width());
  return (element * bit_width(kernel[load].type)) >> 3;
}

void DotLoops::run_epilogue(Point corner, std::span<const Value> sums) const {
  const size_t vectors = corner.lanes().copies;
  for (; !sums.empty(); sums = sums.subspan(vectors)) {
    corner.define(stage_.stage.roots.front(),
                  {sums.begin(), sums.begin() + static_cast<ptrdiff_t>(vectors)});
    store_all(corner, task_.plan().stages.back());
    corner.advance(plan_.row_axis.value(), 1);
  }
}

Value DotLoops::prefetch_panel(Value byte) const {
  if (!plan_.prefetch) return byte;
  const auto& [load, lines] = *plan_.prefetch;
  const Context& context = outside_.context();
  const Value bytes = context.builder.buffer(context.kernel[load].buffer(), DType::U8);
  const int64_t line_bytes = context.target.cache_line_bytes;
  for (int64_t line = 0; line < lines; ++line) {
    context.builder.prefetch({bytes, byte + (line * line_bytes)});
  }
  return byte + (lines * line_bytes);
}

}  // namespace frit::impl::simd
