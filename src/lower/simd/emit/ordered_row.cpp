#include "lower/simd/emit/ordered_row.hpp"

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {

OrderedRows::OrderedRows(const LoweringJob& job, int lanes)
    : context_{job.kernel, job.target, tile::varying_axes(job.kernel),
               math::features_of(job.target), builder_},
      root_(tile::find_ordered(job.kernel).value()),
      stores_{tile::ordered_stages(job.kernel).front()},
      lanes_(lanes),
      tasks_(tile::extents_of(job.kernel, job.kernel.parallel_axes())) {
  if (lanes > 1) tasks_.back() = ceil_div(tasks_.back(), lanes);
  const tile::AxisSet axes = root().is<inst::Merge>() ? stores_.stage.inner : root().inner;
  for (const int axis : axes.list())
    longest_row_ = longest_row_ * job.kernel.axes[axis].visited_length();
}

void OrderedRows::store(Point& point, lane::Value result, std::optional<lane::Value> key) const {
  point.define(root_, {result});
  if (const std::optional<tile::ValueId> sorted_key = context_.kernel.find<inst::SortedKey>()) {
    point.define(*sorted_key, {key.value()});
  }
  store_all(point, stores_);
}

Lowered OrderedRows::build(double nanoseconds_per_element,
                           const std::function<void(Point& row)>& body) {
  const lane::LoopRange tasks{builder_.first_task(), builder_.end_task(), 1, /*guards_loads=*/true};
  builder_.repeat(tasks, [&](lane::Value task) {
    Point row = row_of(task);
    body(row);
  });
  return {.function = std::move(builder_).finish(),
          .tasks = element_count(tasks_),
          .elements = element_count(tasks_) * longest_row_,
          .nanoseconds_per_element = nanoseconds_per_element};
}

Point OrderedRows::row_of(lane::Value task) {
  const std::vector<int> axes = context_.kernel.parallel_axes().list();
  Point row(context_);
  move_to(row, axes, tasks_, task);
  if (lanes_ == 1) return row;
  const Expr& extent = context_.kernel.axes[axes.back()].extent;
  const lane::Value first = row.scalar(context_.kernel.index(axes.back())) * lanes_;
  row.bind(axes.back(), first);
  Lanes lanes{axes.back(), lanes_};
  if (floor_mod(extent, lanes_) != 0) {
    const lane::Value left = min(row.scalar(extent) - first, lanes_);
    lanes.mask = builder_.lane_ids({DType::I32, lanes_}) < cast(left, DType::I32);
  }
  row.vectorise(lanes);
  return row;
}

void move_to(Point& point, std::span<const int> axes, const Shape& shape, lane::Value position) {
  const int slot = point.new_slot();
  point.bind(slot, position);
  const Index coordinates = unflatten(Expr::index(slot, element_count(shape)), shape);
  for (size_t number = 0; number < axes.size(); ++number)
    point.bind(axes[number], point.scalar(coordinates[number]));
}

}  // namespace frit::impl::simd
