#include "ops/control.hpp"

#include <algorithm>
#include <cctype>

#include "graph/control_rules.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// For a size of which nothing is known.
constexpr int64_t kComputedSizeHint = 128;

int next_slot(const Graph& graph) {
  return static_cast<int>(graph.sizes().size());
}

int64_t hint_near(double size) {
  return static_cast<int64_t>(std::clamp(size, 1.0, 0x1p40));
}

int64_t hint_near(const Expr& size) {
  return hint_near(estimate(size));
}

Value add_after(Opener opener, Primitive primitive, std::span<const Value> values) {
  std::vector<NodeId> operands = ids_of(values);
  operands.insert(operands.begin(), opener.id());
  return {opener.graph(), opener.graph().add(std::move(primitive), std::move(operands))};
}

/// The sizes of an earlier measure of `values` that the next node may use, if they are as `symbol`.
std::optional<Shape> measured_before(Value values, const SizeSymbol& symbol) {
  const Graph& graph = values.graph();
  for (int slot = 0; slot < next_slot(graph); ++slot) {
    const std::optional<NodeId> definer = graph.scopes().definer_of(slot);
    const auto* earlier = definer ? graph[*definer].as<prim::Measure>() : nullptr;
    const SizeSymbol& found = graph.sizes()[slot];
    if (earlier == nullptr || graph[*definer].operands.front() != values.id() ||
        !graph.scopes().is_visible(*definer) || found.min != symbol.min ||
        found.max != symbol.max || found.divisor != symbol.divisor) {
      continue;
    }
    Shape sizes;
    for (const int each : earlier->slots) sizes.push_back(Expr::size(each, graph.sizes()[each]));
    return sizes;
  }
  return std::nullopt;
}

/// `like` has, for each result, a shape whose sizes are typical of those that are not known.
std::vector<Value> results_of(Value end, std::span<const Shape> like) {
  Graph& graph = end.graph();
  std::vector<Value> results;
  for (int position = 0; position < std::ssize(like); ++position) {
    Shape shape;
    for (const std::optional<Expr>& size : result_outline(graph, end.id(), position).sizes) {
      const int64_t hint = hint_near(like[position][shape.size()]);
      shape.push_back(size ? *size : add_size_like(graph, {.name = "length", .hint = hint}));
    }
    results.emplace_back(graph, graph.add(prim::Result{position}, {end.id()}, {.shape = shape}));
  }
  return results;
}

/// `next` with the sizes of `carried` along the axes that do not vary, which a run checks.
Value fitted_to(Value carried, Value next) {
  if (next.rank() != carried.rank()) return next;  // The verifier refuses it.
  Shape shape = next.shape();
  for (int axis = 0; axis < next.rank(); ++axis) {
    if (size_defined_along(carried.graph(), carried.id(), axis)) continue;
    require_equal(next.graph(), carried.size(axis), shape[axis]);
    shape[axis] = carried.size(axis);
  }
  return view(next, shape, identity_index(shape));
}

}  // namespace

Expr add_size_like(Graph& graph, SizeSymbol symbol) {
  std::string& name = symbol.name;
  const auto is_foreign = [](unsigned char c) { return c >= 128 || std::isalnum(c) == 0; };
  std::ranges::replace_if(name, is_foreign, '_');
  if (!is_size_name(name)) name.insert(0, "_");
  while (graph.find_size(name)) name += fmt::format("_{}", next_slot(graph));
  return graph.add_size(std::move(symbol));
}

Shape measure_anew(Value values, const SizeSymbol& symbol) {
  require(is_integer(values.dtype()) || values.dtype() == DType::Bool, Status::InvalidDataType,
          "a size must be an integer or a bool, not {}", values.dtype());
  const std::optional<int64_t> count = element_count(values.shape()).as_constant();
  require(count && *count <= kMaxDeclarations, Status::InvalidShape,
          "the shape {} is not that of a few sizes", values.shape());
  Graph& graph = values.graph();
  const Value whole = cast(values, DType::I64);
  prim::Measure measure;
  Shape sizes;
  while (std::ssize(sizes) < count) {
    measure.slots.push_back(next_slot(graph));
    sizes.push_back(add_size_like(graph, symbol));
  }
  if (!sizes.empty()) graph.add(std::move(measure), {whole.id()});
  return sizes;
}

Shape measure_all(Value values, const SizeSymbol& symbol) {
  std::optional<Shape> sizes = measured_before(cast(values, DType::I64), symbol);
  return sizes ? *std::move(sizes) : measure_anew(values, symbol);
}

Expr measure(Value value, const SizeSymbol& symbol) {
  return measure_all(reshape(value, {}), symbol).front();
}

Expr measure_up_to(Value count, const Expr& most, std::string_view name) {
  // A count of 1 is a special case, which no graph should be made for by default.
  const int64_t hint = std::max<int64_t>((hint_near(most) + 1) / 2, 2);
  const int64_t bound = most.bounds().max;
  return measure(count, {.name = std::string(name), .max = bound, .hint = std::min(hint, bound)});
}

void require_all(Value conditions, const std::string& message) {
  const Value holds = all(conditions, axis_range(0, conditions.rank()));
  require_nonnegative(conditions.graph(),
                      measure(holds, {.name = "holds", .max = 1, .hint = 1}) - 1, message);
}

Expr name_size(Graph& graph, const Expr& formula, double hint) {
  const SizeSymbol symbol{.name = graph.current_label(), .hint = hint_near(hint)};
  return measure(iota(graph, formula, {}), symbol);
}

Expr measure_truth(Value flag) {
  require(flag.dtype() == DType::Bool, Status::InvalidDataType, "the condition is {}, not a bool",
          flag.dtype());
  return measure(flag, {.name = "condition", .max = 1, .hint = 1});
}

Expr draw(Graph& graph) {
  const int slot = next_slot(graph);
  Expr number = add_size_like(graph, {.name = "draw", .hint = 0});
  graph.add(prim::Draw{slot}, {});
  return number;
}

Opener begin_branch(Graph& graph, const Expr& condition) {
  return {graph, graph.add(prim::Branch{condition}, {})};
}

Opener otherwise(Opener branch, std::span<const Value> values) {
  return add_after(branch, prim::Otherwise{}, values);
}

std::vector<Value> end_branch(Opener other, std::span<const Value> values) {
  std::vector<Shape> shapes;
  for (const Value& value : values) shapes.push_back(value.shape());
  return results_of(add_after(other, prim::EndBranch{}, values), shapes);
}

OpenLoop begin_loop(Graph& graph, const std::optional<Expr>& count, std::string_view name) {
  const int slot = next_slot(graph);
  const int64_t most = count ? count->bounds().max : kUnboundedAbove;
  Expr counter =
      add_size_like(graph, {.name = std::string(name),
                            .max = most == kUnboundedAbove ? most : std::max<int64_t>(most, 1) - 1,
                            .hint = count ? hint_near(*count) / 2 : kComputedSizeHint});
  return {{graph, graph.add(prim::Loop{slot, count}, {})}, std::move(counter)};
}

Value carry(Opener loop, Value initial, const Axes& varying) {
  Graph& graph = loop.graph();
  Shape shape = initial.shape();
  for (const int axis : resolve_axes(varying, initial.rank())) {
    const int64_t hint = std::max(hint_near(shape[axis]), kComputedSizeHint);
    shape[axis] = add_size_like(graph, {.name = "length", .hint = hint});
  }
  return {graph, graph.add(prim::Carried{}, {loop.id(), initial.id()}, {.shape = shape})};
}

std::vector<Value> end_loop(Opener loop, std::span<const Value> values, bool is_conditional) {
  Graph& graph = loop.graph();
  std::vector<Value> operands;
  for (const NodeId id : carried_by(graph, loop.id())) operands.emplace_back(graph, id);
  const size_t count = operands.size();
  require(values.size() >= count, Status::InvalidGraph,
          "the loop carries {} values, but is given {} next ones", count, values.size());
  std::vector<Shape> shapes;
  for (size_t position = 0; position < values.size(); ++position) {
    const bool is_stacked = position >= count;
    operands.push_back(is_stacked ? values[position]
                                  : fitted_to(operands[position], values[position]));
    Shape& shape = shapes.emplace_back(values[position].shape());
    if (is_stacked) shape.insert(shape.begin(), kComputedSizeHint);
  }
  const prim::EndLoop end{static_cast<int>(count), is_conditional};
  return results_of(add_after(loop, end, operands), shapes);
}

std::vector<Value> repeat(Graph& graph, const Expr& count, std::span<const Value> initial,
                          const LoopBody& body) {
  if (count == 1) {
    std::vector<Value> values = body(0, initial);
    for (size_t k = initial.size(); k < values.size(); ++k) values[k] = unsqueeze(values[k], {0});
    return values;
  }
  const OpenLoop loop = begin_loop(graph, count);
  std::vector<Value> carried;
  for (const Value& value : initial) carried.push_back(carry(loop.opener, value));
  return end_loop(loop.opener, body(loop.counter, carried));
}

Value at_step(Value x, int axis, const Expr& step) {
  if (x.size(axis) != 0) return pick(x, axis, step);
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return broadcast(constant(x, 0), shape);
}

}  // namespace frit::impl::ops
