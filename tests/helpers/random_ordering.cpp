// The steps of a random graph that scan and sort.
#include "helpers/random_draft.hpp"

namespace frit::impl::testing {
namespace {

std::optional<int> orderable_axis(Draft& draft, const Value& x) {
  const Shape shape = draft.shape(x);
  if (!x.exact() || shape.empty() || !accepts(Operands::Ordered, draft.dtype(x)))
    return std::nullopt;
  return static_cast<int>(draft.random().below(std::ssize(shape)));
}

}  // namespace

std::optional<Value> random_scan(Draft& draft, const Value& x) {
  const std::optional<int> axis = orderable_axis(draft, x);
  if (!axis) return std::nullopt;
  const auto scan = [&](Reduction reduction, const Value& terms) {
    return draft.graph().add(prim::Scan{reduction, *axis}, {terms.node});
  };
  if (draft.dtype(x) == DType::Bool || draft.random().one_in(3)) {
    return taken_from(scan(draft.random().one_of({Reduction::Min, Reduction::Max}), x), {x});
  }
  if (is_integer(draft.dtype(x)))
    return Value{scan(draft.random().one_of({Reduction::Sum, Reduction::Product}), x)};
  // Sums of small integers are exact in any order.
  const Value terms = small_integers(draft, cast_to(draft, x, DType::F32));
  return Value{scan(Reduction::Sum, terms),
               kSmall * static_cast<double>(draft.most(draft.shape(x)[*axis]))};
}

std::optional<Value> random_sort(Draft& draft, const Value& x) {
  const std::optional<int> axis = orderable_axis(draft, x);
  if (!axis) return std::nullopt;
  const Value keys = cast_to(draft, x, draft.random().one_of({DType::I32, DType::I64}));
  const Expr length = draft.shape(x)[*axis];
  NodeId positions = draft.graph().add(prim::Sort{*axis}, {keys.node});
  const int64_t shortest = draft.least(length);
  if (shortest > 0 && draft.random().one_in(2)) {
    // The first few ranks, the median, or some others.
    Shape shape = draft.shape(x);
    shape[*axis] = draft.random().between(1, std::min<int64_t>(shortest, 5));
    Index index = identity_index(shape);
    const Expr room = length - shape[*axis];
    index[*axis] = index[*axis] + draft.random().one_of<Expr>({0, 0, floor_div(room, 2), room});
    positions = draft.graph().view(positions, shape, {index});
  }
  return Value{positions, static_cast<double>(draft.most(length))};
}

}  // namespace frit::impl::testing
