// The steps of a random graph that move elements.
#include <algorithm>
#include <array>
#include <string>

#include "helpers/engines.hpp"
#include "helpers/random_draft.hpp"

namespace frit::impl::testing {
namespace {

using Exprs = std::vector<Expr>;

Exprs as_exprs(const std::vector<int>& axes) {
  return {axes.begin(), axes.end()};
}

int64_t any_axis(Draft& draft, const Shape& shape) {
  return draft.random().below(std::ssize(shape));
}

/// Merges neighbouring axes, and splits a factor off some.
NodeId reshape(Draft& draft, NodeId x, const Shape& shape) {
  Random& random = draft.random();
  Shape merged;
  for (const Expr& size : shape) {
    if (merged.empty() || random.one_in(2)) merged.emplace_back(1);
    merged.back() = merged.back() * size;
  }
  Shape split;
  for (const Expr& size : merged) {
    const auto factor = random.one_of<int64_t>({1, 2, 2, 3, 4, 8, 16});
    const Expr rest = floor_div(size, factor);
    split.push_back(size);
    if (rest * factor != size || random.one_in(3)) continue;
    split.back() = rest;
    split.insert(split.end() - random.below(2), factor);
  }
  return draft.apply("reshape", {x}, {{"shape", split}});
}

/// The same sizes in another order, as in [n, n + 1] to [n + 1, n].
NodeId trade_sizes(Draft& draft, NodeId x, const Shape& shape) {
  Shape traded;
  for (const int axis : draft.random().permutation(shape.size())) traded.push_back(shape[axis]);
  return draft.apply("reshape", {x}, {{"shape", traded}});
}

/// Pads an axis to a multiple of a block, and perhaps cuts it into blocks.
NodeId pad_to_blocks(Draft& draft, NodeId x, const Shape& shape) {
  Random& random = draft.random();
  const int64_t axis = any_axis(draft, shape);
  const int64_t block = random.one_of({2, 3, 4, 7});
  Exprs after(shape.size());
  after[axis] = floor_mod(block - floor_mod(shape[axis], block), block);
  const NodeId padded =
      draft.apply("pad", {x}, {{"before", Exprs(shape.size())}, {"after", after}});
  if (random.one_in(3)) return padded;
  Shape blocks = shape;
  blocks[axis] = floor_div(shape[axis] + after[axis], block);
  blocks.insert(blocks.begin() + axis + 1, block);
  return draft.apply("reshape", {padded}, {{"shape", blocks}});
}

/// A slice or a roll by another size, which may lie beyond the axis.
NodeId move_by_size(Draft& draft, NodeId x, const Shape& shape) {
  Random& random = draft.random();
  const Expr axis = any_axis(draft, shape);
  const Expr amount = draft.any_size(40) * random.one_of({1, 1, -1});
  if (random.one_in(3)) return draft.apply("roll", {x}, {{"axis", axis}, {"shift", amount}});
  return draft.apply("slice", {x}, {{"axis", axis}, {random.one_of({"start", "stop"}), amount}});
}

NodeId permute(Draft& draft, NodeId x, const Shape& shape) {
  return draft.apply("permute", {x},
                     {{"axes", as_exprs(draft.random().permutation(shape.size()))}});
}

NodeId broadcast(Draft& draft, NodeId x, const Shape& shape) {
  const int64_t axis = draft.random().between(0, std::ssize(shape));
  Shape wider = shape;
  wider.insert(wider.begin() + axis, draft.any_size(40));
  const NodeId unsqueezed = draft.apply("unsqueeze", {x}, {{"axes", Exprs{axis}}});
  return draft.apply("broadcast", {unsqueezed}, {{"shape", wider}});
}

NodeId slice(Draft& draft, NodeId x, const Shape& shape) {
  Random& random = draft.random();
  ops::Attributes attributes{{"axis", Expr(any_axis(draft, shape))},
                             {"step", Expr(random.one_of({1, 1, 2, 3, -1, -2}))}};
  const bool backwards = std::get<Expr>(attributes["step"]).constant_term() < 0;
  if (random.one_in(2)) attributes[backwards ? "stop" : "start"] = Expr(random.between(0, 2));
  if (random.one_in(3)) attributes[backwards ? "start" : "stop"] = Expr(random.between(-2, -1));
  return draft.apply("slice", {x}, attributes);
}

NodeId flip(Draft& draft, NodeId x, const Shape& shape) {
  return draft.apply("flip", {x}, {{"axes", as_exprs(draft.random().subset(shape.size()))}});
}

NodeId roll(Draft& draft, NodeId x, const Shape& shape) {
  return draft.apply(
      "roll", {x},
      {{"axis", Expr(any_axis(draft, shape))}, {"shift", Expr(draft.random().between(-9, 9))}});
}

NodeId pad(Draft& draft, NodeId x, const Shape& shape) {
  Random& random = draft.random();
  const std::string mode =
      random.one_in(3) ? random.one_of({"edge", "reflect", "wrap"}) : "constant";
  Exprs before(shape.size());
  Exprs after(shape.size());
  for (const int axis : random.subset(shape.size())) {
    const int64_t most =
        mode == "constant" ? 5 : std::min<int64_t>(draft.least(shape[axis]) - 1, 5);
    if (most <= 0) continue;
    before[axis] = random.between(0, most);
    after[axis] = random.between(0, most);
  }
  ops::Attributes attributes{{"before", before}, {"after", after}, {"mode", mode}};
  if (mode == "constant") attributes["value"] = Expr(random.below(2));
  return draft.apply("pad", {x}, attributes);
}

NodeId windows(Draft& draft, NodeId x, const Shape& shape) {
  const int64_t axis = any_axis(draft, shape);
  const int64_t size = std::min(draft.random().between(2, 5), draft.least(shape[axis]));
  if (size == 0) return x;
  return draft.apply(
      "windows", {x},
      {{"axis", Expr(axis)}, {"size", Expr(size)}, {"step", Expr(draft.random().between(1, 3))}});
}

NodeId triangle(Draft& draft, NodeId x, const Shape& shape) {
  if (shape.size() < 2) return x;
  const Expr offset = draft.random().between(-2, 2);
  return draft.apply(draft.random().one_of({"tril", "triu"}), {x}, {{"offset", offset}});
}

/// Indices for an axis of `size`: a new input, or computed from any exact value.
NodeId indices(Draft& draft, const Shape& shape, const Expr& size) {
  if (draft.random().one_in(2)) return draft.index_input(shape, size).node;
  Graph& graph = draft.graph();
  const NodeId any = operand_of_type(draft, {DType::I64, shape}).node;
  const NodeId mask = graph.fill(Scalar::from_int(DType::I64, 0xFFFFF), shape);
  const NodeId nonnegative = graph.map(Op::And, {any, mask});
  return graph.map(Op::Rem, {nonnegative, graph.iota(size, shape)});
}

/// How a gather or a scatter addresses a tensor.
struct Indexing {
  Shape domain;
  std::vector<int> axes;
  std::vector<NodeId> indices;
};

// The first axis that is indexed gives way to a new one, and a second to none.
std::optional<Indexing> random_indexing(Draft& draft, const Shape& shape) {
  Random& random = draft.random();
  if (shape.empty()) return std::nullopt;
  const int64_t first = any_axis(draft, shape);
  const int64_t second = random.one_in(4) ? any_axis(draft, shape) : first;
  if (draft.least(shape[first]) == 0 || draft.least(shape[second]) == 0) return std::nullopt;

  Indexing indexing;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool indexed = axis == first || axis == second;
    indexing.axes.push_back(indexed ? prim::kIndexed : static_cast<int>(indexing.domain.size()));
    if (!indexed || axis == first) indexing.domain.push_back(shape[axis]);
    if (axis == first && !random.one_in(3)) indexing.domain.back() = draft.any_size(70);
  }
  if (!draft.affordable(indexing.domain)) return std::nullopt;

  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (indexing.axes[axis] != prim::kIndexed) continue;
    Shape varying = indexing.domain;  // As in an embedding lookup, an index may serve a whole row.
    if (random.one_in(2)) {
      for (const int constant : random.subset(varying.size())) varying[constant] = 1;
    }
    const NodeId index = indices(draft, varying, shape[axis]);
    indexing.indices.push_back(draft.apply("broadcast", {index}, {{"shape", indexing.domain}}));
  }
  return indexing;
}

}  // namespace

std::optional<Value> random_view(Draft& draft, const Value& x) {
  constexpr std::array kViews{reshape,  reshape,     permute,       permute,     broadcast, slice,
                              slice,    flip,        roll,          pad,         pad,       windows,
                              triangle, trade_sizes, pad_to_blocks, move_by_size};
  const Shape shape = draft.shape(x);
  const auto view = shape.empty() ? broadcast : draft.random().pick(kViews);
  return Value{view(draft, x.node, shape), std::max(x.bound, 1.0), x.error};
}

std::optional<Value> random_concat(Draft& draft, const Value& x) {
  Random& random = draft.random();
  const Shape shape = draft.shape(x);
  if (shape.empty()) return std::nullopt;
  const int64_t axis = any_axis(draft, shape);
  std::vector<Value> parts{x};
  for (int64_t count = random.between(1, 3); count > 0; --count) {
    Shape other = shape;
    if (random.one_in(2)) other[axis] = draft.any_size(40);
    if (!draft.affordable(other)) continue;
    const Value part = operand_of_type(draft, {draft.dtype(x), other});
    parts.insert(random.one_in(2) ? parts.begin() : parts.end(), part);
  }
  std::vector<NodeId> nodes;
  for (const Value& part : parts) nodes.push_back(part.node);
  return taken_from(draft.graph().concat(nodes, static_cast<int>(axis)), parts);
}

std::optional<Value> random_gather(Draft& draft, const Value& x) {
  const std::optional<Indexing> indexing = random_indexing(draft, draft.shape(x));
  if (!indexing) return std::nullopt;
  return taken_from(draft.graph().gather(x.node, indexing->indices, indexing->axes), {x});
}

// Updates are written in a fixed order, so even sums of floats are exact.
std::optional<Value> random_scatter(Draft& draft, const Value& x) {
  const std::optional<Indexing> indexing = random_indexing(draft, draft.shape(x));
  if (!indexing) return std::nullopt;
  const Value updates = operand_of_type(draft, {draft.dtype(x), indexing->domain});
  const Op op = is_complex(draft.dtype(x))
                    ? Op::Add
                    : draft.random().one_of({Op::Add, Op::Add, Op::Mul, Op::Min, Op::Max});
  const bool combines =
      draft.random().one_in(2) && x.exact() && accepts(info(op).operands, draft.dtype(x));
  const prim::Scatter scatter{indexing->axes, combines ? std::optional(op) : std::nullopt};
  const auto scattered = [&](const Value& base, const Value& values) {
    return draft.graph().scatter(base.node, values.node, indexing->indices, scatter);
  };
  if (!combines) return taken_from(scattered(x, updates), {x, updates});
  // A GPU adds these types in any order, which only small integers do not show.
  const DType part = real_type(draft.dtype(x));
  const bool is_unordered =
      tested_device().target().gpu && op == Op::Add && is_float(part) && bit_width(part) >= 32;
  if (!is_unordered) return Value{scattered(x, updates)};
  const auto small = [&](const Value& terms) {
    const Value real = small_integers(draft, {draft.apply("real", {terms.node})});
    return cast_to(draft, real, draft.dtype(x));
  };
  const Value base = small(x);
  return Value{scattered(base, small(updates))};
}

}  // namespace frit::impl::testing
