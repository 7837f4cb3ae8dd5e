#include "fusion/access.hpp"

#include <algorithm>

#include "symbolic/bounds.hpp"

namespace frit::impl::fusion {
namespace {

std::vector<Expr> range_conditions(const Index& index, const Shape& shape) {
  std::vector<Expr> conditions;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    conditions.push_back(index[axis]);
    conditions.push_back(shape[axis] - 1 - index[axis]);
  }
  return conditions;
}

/// Drops the guards that are provably met, and those on indices if `access` is valid without.
Access simplify(Access access, const Shape& shape) {
  std::vector<Expr>& guards = access.guards;
  if (guards.empty()) return access;
  if (std::ranges::all_of(range_conditions(access.index, shape), provably_nonnegative)) {
    // The proof takes loaded indices to be valid and divisors to be positive. Guards on the sizes
    // alone see to both.
    std::erase_if(guards, [](const Expr& guard) { return guard.has_indices(); });
    for (const Expr& coordinate : access.index) {
      for (const Expr& divisor : doubtful_divisors(coordinate)) guards.push_back(divisor - 1);
    }
  }
  std::erase_if(guards, provably_nonnegative);
  std::ranges::sort(guards);
  guards.erase(std::ranges::unique(guards).begin(), guards.end());
  return access;
}

void add_alternative(const Graph& graph, Alternative alternative, const Access& outer,
                     std::vector<Alternative>& found) {
  std::vector<Expr>& conditions = alternative.conditions;
  std::erase_if(conditions, provably_nonnegative);
  if (std::ranges::any_of(conditions, [](const Expr& e) { return provably_lt(e, 0); })) return;
  std::vector<Expr>& guards = alternative.access.guards;
  guards = outer.guards;
  guards.insert(guards.end(), conditions.begin(), conditions.end());
  alternative.access =
      simplify(std::move(alternative.access), graph[alternative.operand].type.shape);
  found.push_back(std::move(alternative));
}

}  // namespace

std::vector<Alternative> alternatives(const Graph& graph, const Node& node, const Access& access) {
  std::vector<Alternative> found;
  if (const auto* view = node.as<prim::View>()) {
    Alternative source{node.operands.front(), {compose(view->map, access.index)}};
    if (view->fill) {
      source.conditions = range_conditions(source.access.index, graph[source.operand].type.shape);
      std::ranges::copy(compose(view->conditions, access.index),
                        std::back_inserter(source.conditions));
    }
    add_alternative(graph, std::move(source), access, found);
    return found;
  }
  const int axis = std::get<prim::Concat>(node.primitive).axis;
  Index index = access.index;
  for (const NodeId part : node.operands) {
    const Expr& size = graph[part].type.shape[axis];
    add_alternative(graph, {part, {index}, {index[axis], size - 1 - index[axis]}, index[axis]},
                    access, found);
    index[axis] = index[axis] - size;
  }
  return found;
}

Access indexed_access(std::span<const int> axes, const Shape& indexed, const Access& access,
                      std::span<const Expr> loaded) {
  Access result{indexed_coordinates(axes, access.index, loaded), access.guards};
  // A bad index is replaced by 0, and an empty axis does not even have that.
  for (const int axis : indexed_axes(axes)) {
    if (!provably_lt(0, indexed[axis])) result.guards.push_back(indexed[axis] - 1);
  }
  return result;
}

std::vector<int> indexed_axes(std::span<const int> axes) {
  std::vector<int> found;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis] == prim::kIndexed) found.push_back(axis);
  }
  return found;
}

size_t first_column_axis(const Graph& graph, const Node& contract) {
  return graph[contract.operands.front()].type.shape.size() -
         std::get<prim::Contract>(contract.primitive).depth_axes;
}

std::array<Index, 2> factor_indices(const Graph& graph, const Node& contract, const Index& index,
                                    const Index& position) {
  const auto rows = index.begin() + std::get<prim::Contract>(contract.primitive).batch_axes;
  const auto columns = index.begin() + static_cast<ptrdiff_t>(first_column_axis(graph, contract));
  std::array<Index, 2> factors{Index(index.begin(), columns), Index(index.begin(), rows)};
  factors[1].insert(factors[1].end(), columns, index.end());
  for (Index& factor : factors) factor.insert(factor.end(), position.begin(), position.end());
  return factors;
}

Shape reduced_extents(const Graph& graph, const Node& reduce) {
  if (const auto* contract = reduce.as<prim::Contract>()) {
    const Shape& left = graph[reduce.operands.front()].type.shape;
    return {left.end() - contract->depth_axes, left.end()};
  }
  if (const std::optional<int> axis = ordered_axis(reduce)) {
    return {graph[reduce.operands.front()].type.shape[*axis]};
  }
  Shape extents;
  for (const int axis : std::get<prim::Reduce>(reduce.primitive).axes) {
    extents.push_back(graph[reduce.operands.front()].type.shape[axis]);
  }
  return extents;
}

Index reduced_index(const Node& reduce, const Index& index, const Index& position) {
  Index full = index;
  auto coordinate = position.begin();
  for (const int axis : std::get<prim::Reduce>(reduce.primitive).axes) {
    full.insert(full.begin() + axis, *coordinate++);
  }
  return full;
}

std::vector<Access> unrolled_accesses(const Graph& graph, const Node& reduce,
                                      const Access& access) {
  const Shape extents = reduced_extents(graph, reduce);
  const int64_t count = element_count(extents).constant_term();
  std::vector<Access> accesses;
  for (int64_t position = 0; position < count; ++position) {
    accesses.push_back(
        {reduced_index(reduce, access.index, unflatten(position, extents)), access.guards});
  }
  return accesses;
}

}  // namespace frit::impl::fusion
