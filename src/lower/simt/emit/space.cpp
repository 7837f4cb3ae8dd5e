#include "lower/simt/emit/space.hpp"

#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simt {

Space::Space(const tile::Kernel& kernel, const std::vector<int>& axes) {
  for (const int number : axes) {
    const tile::Axis& axis = kernel.axes[number];
    const Expr begin = axis.window ? axis.window->begin : 0;
    sides_.push_back({number, begin, axis.visited_length(), axis.extent});
  }
}

Expr Space::size() const {
  Expr product = 1;
  for (const Side& side : sides_) product = product * side.length;
  return product;
}

int Space::alignment() const {
  if (sides_.empty()) return 1;
  const Side& fastest = sides_.back();
  return alignment_of(fastest.begin,
                      alignment_of(fastest.length, alignment_of(fastest.limit, kMaxWidth)));
}

std::vector<Space> Space::strips(int width) const {
  if (sides_.empty() || alignment() >= width) return {*this};
  const Side& whole = sides_.back();
  if (alignment_of(whole.begin, width) < width) return {*this};

  Space groups = *this;
  groups.sides_.back().length = floor_div(whole.length, width) * width;
  groups.sides_.back().limit = floor_div(whole.limit, width) * width;
  Space ends = *this;
  Side& end = ends.sides_.back();
  end.begin = groups.sides_.back().limit;
  end.length = floor_mod(whole.limit, width);
  if (whole.begin != 0) {
    const Expr index = Expr::index(whole.axis, whole.limit);
    end.conditions = {index - whole.begin, whole.begin + whole.length - 1 - index};
  }
  return {groups, ends};
}

/// Sets the coordinate of `side` to the first of its `group` of `width`.
void Space::place(Indices& indices, const Side& side, const Expr& group, int width, Point& point) {
  Expr placed = group + floor_div(substitute_indices(side.begin, point.coordinates), width);
  const Expr groups = floor_div(side.limit, width);
  if (side.begin.has_indices() && !provably_lt(placed, groups)) {
    point.conditions.push_back(groups - 1 - placed);
    placed = indices.clamp(placed, groups);
  }
  point.coordinates[side.axis] = placed * width;
}

Point Space::at(Indices& indices, Point base, const Expr& position) const {
  // Neighbours that are in range together share their group, and all the arithmetic on it.
  const int width = alignment_of(position - position.constant_term(), alignment());
  const int64_t element = floor_mod(position.constant_term(), width);
  Shape shape;
  for (const Side& side : sides_) shape.push_back(side.length);
  if (!shape.empty()) shape.back() = floor_div(shape.back(), width);

  Expr group = floor_div(position - element, width);
  if (const Expr groups = element_count(shape); !provably_lt(group, groups)) {
    base.conditions.push_back(groups - 1 - group);
    group = indices.clamp(group, groups);
  }
  if (sides_.empty()) return base;
  const Index coordinates = unflatten(group, shape);
  for (size_t number = 0; number < sides_.size(); ++number) {
    place(indices, sides_[number], indices.name(coordinates[number], shape[number]),
          number + 1 == sides_.size() ? width : 1, base);
  }
  Expr& fastest = base.coordinates[sides_.back().axis];
  fastest = fastest + element;
  for (const Expr& condition : sides_.back().conditions) {
    base.conditions.push_back(substitute_indices(condition, base.coordinates));
  }
  return base;
}

void append_run(Indices& indices, const Space& space, const Point& base, const Expr& first,
                int count, Points& points) {
  for (int element = 0; element < count; ++element) {
    points.push_back(space.at(indices, base, first + element));
  }
}

}  // namespace frit::impl::simt
