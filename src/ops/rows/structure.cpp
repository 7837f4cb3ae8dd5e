// The rows of the ops that make, rearrange and index tensors.
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/random.hpp"
#include "ops/rows/rows.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

Slice range(const Call& call) {
  return {call.integer("axis"), call.optional_size("start"), call.optional_size("stop"),
          call.size("step", 1)};
}

Negative negative(const Call& call) {
  return call.choice<Negative>("negative",
                               {{"wrap", Negative::FromEnd}, {"error", Negative::Error}});
}

std::optional<Op> combine(const Call& call) {
  return call.choice<std::optional<Op>>("combine", {{"replace", std::nullopt},
                                                    {"add", Op::Add},
                                                    {"mul", Op::Mul},
                                                    {"min", Op::Min},
                                                    {"max", Op::Max}});
}

Axes indexed_axes(const Call& call, size_t first_index) {
  if (call.has("axes")) return call.axes("axes");
  return axis_range(0, static_cast<int>(call.operands(first_index).size()));
}

Value build_full(const Call& call) {
  const Shape shape = call.has("shape") ? call.sizes("shape") : Shape{};
  if (call.is_real("value")) {
    return full(call.graph(), call.scalar("value", call.dtype(DType::F32)), shape);
  }
  return full(call.graph(), call.size("value"), call.dtype(DType::I64), shape);
}

Value build_arange(const Call& call) {
  const Value whole =
      arange(call.graph(), call.size("start", 0), call.size("stop"), call.size("step", 1));
  return cast(whole, call.dtype(DType::I64));
}

Value build_random(const Call& call) {
  const auto draw = call.choice<decltype(&random_uniform)>(
      "distribution", {{"uniform", random_uniform}, {"normal", random_normal}});
  return draw(call[0], call.has("shape") ? call.sizes("shape") : Shape{}, call.dtype(DType::F32));
}

Results build_dropout(const Call& call) {
  const auto [result, is_kept] = dropout(call[0], call[1], call[2]);
  return {result, is_kept};
}

PadMode pad_mode(const Call& call) {
  return call.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                       {"edge", PadMode::Edge},
                                       {"reflect", PadMode::Reflect},
                                       {"wrap", PadMode::Wrap}});
}

Value build_diagonal(const Call& call) {
  const Axes axes = call.has("axes") ? call.axes("axes") : Axes{-2, -1};
  require(axes.size() == 2, Status::InvalidArguments, "it takes 2 axes, not {}", axes.size());
  return diagonal(call[0], axes[0], axes[1], call.size("offset", 0));
}

}  // namespace

// clang-format off
Rows structure_rows() {
  return {
    ROW("full",       0, 0, ("value", "shape", "dtype"), build_full(c)),
    ROW("arange",     0, 0, ("start", "stop", "step", "dtype"), build_arange(c)),
    ROW("random",     1, 1, ("shape", "dtype", "distribution"), build_random(c)),
    ROW("bernoulli",  2, 2, (), bernoulli(c[0], c[1])),
    ROW("multinomial", 2, 2, ("count"), multinomial(c[0], c[1], c.size("count", 1))),
    ROW("dropout",    3, 3, (), build_dropout(c)),
    ROW("reshape",    1, 1, ("shape"), reshape(c[0], c.sizes("shape"))),
    ROW("broadcast",  1, 1, ("shape"), broadcast(c[0], c.sizes("shape"))),
    ROW("permute",    1, 1, ("axes"), permute(c[0], c.axes("axes"))),
    ROW("squeeze",    1, 1, ("axes"), squeeze(c[0], c.axes("axes"))),
    ROW("unsqueeze",  1, 1, ("axes"), unsqueeze(c[0], c.axes("axes"))),
    ROW("flip",       1, 1, ("axes"), flip(c[0], c.axes("axes"))),
    ROW("roll",       1, 1, ("axis", "shift"), roll(c[0], c.integer("axis"), c.size("shift"))),
    ROW("tile",       1, 1, ("repeats"), tile(c[0], c.sizes("repeats"))),
    ROW("diagonal",   1, 1, ("axes", "offset"), build_diagonal(c)),
    ROW("windows",    1, 1, ("axis", "size", "step", "dilation"),
        windows(c[0], c.integer("axis"), c.size("size"), c.size("step", 1), c.size("dilation", 1))),
    ROW("as_strided", 1, 1, ("shape", "strides", "offset"),
        as_strided(c[0], c.sizes("shape"), c.sizes("strides"), c.size("offset", 0))),
    ROW("slice",      1, 1, ("axis", "start", "stop", "step"), slice(c[0], range(c))),
    ROW("set_slice",  2, 2, ("axis", "start", "stop", "step"), set_slice(c[0], c[1], range(c))),
    ROW("pick",       1, 1, ("axis", "index"), pick(c[0], c.integer("axis"), c.size("index"))),
    ROW("set_pick",   2, 2, ("axis", "index"),
        set_pick(c[0], c[1], c.integer("axis"), c.size("index"))),
    ROW("pad",        1, 1, ("before", "after", "mode", "value"),
        pad(c[0], c.sizes("before"), c.sizes("after"), pad_mode(c), c.scalar("value", c[0].dtype()))),
    ROW("pad_gradient", 1, 1, ("before", "after", "mode"),
        pad_gradient(c[0], c.sizes("before"), c.sizes("after"), pad_mode(c))),
    ROW("tril",       1, 1, ("offset"), tril(c[0], c.size("offset", 0))),
    ROW("triu",       1, 1, ("offset"), triu(c[0], c.size("offset", 0))),
    ROW("split",      1, 1, ("axis", "sizes"), split(c[0], c.integer("axis"), c.sizes("sizes"))),
    ROW("concat",     1, kMany, ("axis"), concat(c.operands(), c.integer("axis"))),
    ROW("gather",     2, 2, ("axis", "negative"), gather(c[0], c[1], c.integer("axis"), negative(c))),
    ROW("scatter",    3, 3, ("axis", "negative", "combine"),
        scatter(c[0], c[1], c[2], c.integer("axis"), negative(c), combine(c))),
    ROW("index",      2, kMany, ("axes", "negative"),
        index(c[0], c.operands(1), indexed_axes(c, 1), negative(c))),
    ROW("set_index",  3, kMany, ("axes", "negative", "combine"),
        set_index(c[0], c[1], c.operands(2), indexed_axes(c, 2), negative(c), combine(c))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
