// The common ops of docs/operators.md as functions; `graph::apply` reaches all of them.
// Include frit/frit.hpp.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "frit/graph.hpp"

namespace frit {
namespace detail {

/// The first result of `op`, in the graph of its first operand.
[[nodiscard]] inline value apply_one(const char* op, list<value> operands,
                                     list<attribute> attributes = {}) {
  if (operands.empty()) detail::fail(frit_invalid_arguments, op + std::string(": no operands"));
  return operands.front().get_graph().apply(op, operands, attributes).front();
}

[[nodiscard]] inline value beside(const value& operand, const value& /*other*/) {
  return operand;
}

/// A number takes the type of the value beside it, but a fraction or an imaginary part is never
/// dropped silently.
template <element T>
[[nodiscard]] value beside(T number, const value& other) {
  const dtype type = other.dtype();
  const bool is_real = is_float(dtype_of<T>());
  if (!std::is_integral_v<T> && kind_of(type) != dtype_kind::complex &&
      !(is_real && is_float(type))) {
    detail::fail(frit_invalid_data_type, std::string(is_real ? "a real" : "a complex") +
                                             " number cannot be combined with a value of type " +
                                             std::string(to_string(type)));
  }
  return other.get_graph().scalar(number, type);
}

/// Two values, or a value and a number in either order.
template <class A, class B>
concept operand_pair = (std::same_as<A, value> && (std::same_as<B, value> || element<B>)) ||
                       (element<A> && std::same_as<B, value>);

template <class A, class B>
[[nodiscard]] value apply_pair(const char* op, const A& a, const B& b) {
  if constexpr (std::same_as<A, value>) {
    return apply_one(op, {a, beside(b, a)});
  } else {
    return apply_one(op, {beside(a, b), b});
  }
}

}  // namespace detail

#define FRIT_UNARY(function, op)                        \
  [[nodiscard]] inline value function(const value& x) { \
    return detail::apply_one(op, {x});                  \
  }

#define FRIT_BINARY(function, op)                        \
  template <class A, class B>                            \
    requires detail::operand_pair<A, B>                  \
  [[nodiscard]] value function(const A& a, const B& b) { \
    return detail::apply_pair(op, a, b);                 \
  }

#define FRIT_REDUCTION(function, op)                                                           \
  [[nodiscard]] inline value function(const value& x) {                                        \
    return detail::apply_one(op, {x});                                                         \
  }                                                                                            \
  [[nodiscard]] inline value function(const value& x, list<dim> axes, bool keepdims = false) { \
    return detail::apply_one(op, {x}, {{"axes", axes}, {"keepdims", keepdims}});               \
  }

FRIT_BINARY(operator+, "add")
FRIT_BINARY(operator-, "sub")
FRIT_BINARY(operator*, "mul")
FRIT_BINARY(operator/, "div")
FRIT_BINARY(operator%, "rem")
FRIT_BINARY(operator&, "and")
FRIT_BINARY(operator|, "or")
FRIT_BINARY(operator^, "xor")
FRIT_BINARY(operator<<, "shl")
FRIT_BINARY(operator>>, "shr")
FRIT_BINARY(operator==, "eq")
FRIT_BINARY(operator!=, "ne")
FRIT_BINARY(operator<, "lt")
FRIT_BINARY(operator<=, "le")
FRIT_BINARY(operator>, "gt")
FRIT_BINARY(operator>=, "ge")
FRIT_BINARY(minimum, "min")
FRIT_BINARY(maximum, "max")
FRIT_BINARY(pow, "pow")
FRIT_BINARY(make_complex, "complex")

FRIT_UNARY(operator-, "neg")
FRIT_UNARY(operator~, "not")
FRIT_UNARY(abs, "abs")
FRIT_UNARY(real, "real")
FRIT_UNARY(imag, "imag")
FRIT_UNARY(conj, "conj")
FRIT_UNARY(angle, "angle")
FRIT_UNARY(floor, "floor")
FRIT_UNARY(ceil, "ceil")
FRIT_UNARY(round, "round")
FRIT_UNARY(sqrt, "sqrt")
FRIT_UNARY(rsqrt, "rsqrt")
FRIT_UNARY(exp, "exp")
FRIT_UNARY(log, "log")
FRIT_UNARY(sin, "sin")
FRIT_UNARY(cos, "cos")
FRIT_UNARY(tanh, "tanh")
FRIT_UNARY(erf, "erf")
FRIT_UNARY(relu, "relu")
FRIT_UNARY(sigmoid, "sigmoid")
FRIT_UNARY(silu, "silu")
FRIT_UNARY(gelu, "gelu")

FRIT_REDUCTION(sum, "sum")
FRIT_REDUCTION(prod, "prod")
FRIT_REDUCTION(mean, "mean")
FRIT_REDUCTION(var, "var")
FRIT_REDUCTION(amin, "amin")
FRIT_REDUCTION(amax, "amax")
FRIT_REDUCTION(argmin, "argmin")
FRIT_REDUCTION(argmax, "argmax")

#undef FRIT_UNARY
#undef FRIT_BINARY
#undef FRIT_REDUCTION

template <class A, class B>
  requires detail::operand_pair<A, B>
[[nodiscard]] value select(const value& condition, const A& a, const B& b) {
  if constexpr (std::same_as<A, value>) {
    return detail::apply_one("select", {condition, a, detail::beside(b, a)});
  } else {
    return detail::apply_one("select", {condition, detail::beside(a, b), b});
  }
}

[[nodiscard]] inline value cast(const value& x, dtype type) {
  return detail::apply_one("cast", {x}, {{"dtype", type}});
}

/// What `type` cannot hold becomes its nearest finite value.
[[nodiscard]] inline value saturating_cast(const value& x, dtype type) {
  return detail::apply_one("cast", {x}, {{"dtype", type}, {"saturate", true}});
}

[[nodiscard]] inline value bitcast(const value& x, dtype type) {
  return detail::apply_one("bitcast", {x}, {{"dtype", type}});
}

/// The bytes of each row as elements of `type`, of any width.
[[nodiscard]] inline value reinterpret(const value& x, dtype type) {
  return detail::apply_one("reinterpret", {x}, {{"dtype", type}});
}

/// real = (stored - zero_point) * scale. docs/types.md gives the shapes.
struct scaling {
  value scale;
  std::optional<value> zero_point{};
  std::vector<dim> axes{};
  std::vector<dim> blocks{};
};

namespace detail {

[[nodiscard]] inline value apply_scaled(const char* op, const value& x, const scaling& by,
                                        dtype type) {
  std::vector<value> operands{x, by.scale};
  if (by.zero_point) operands.push_back(*by.zero_point);
  return apply_one(
      op, operands,
      {{"dtype", type}, {"axis", list<dim>(by.axes)}, {"block", list<dim>(by.blocks)}});
}

}  // namespace detail

[[nodiscard]] inline value quantize(const value& x, const scaling& by, dtype type) {
  return detail::apply_scaled("quantize", x, by, type);
}

[[nodiscard]] inline value dequantize(const value& stored, const scaling& by,
                                      dtype type = dtype::f32) {
  return detail::apply_scaled("dequantize", stored, by, type);
}

/// The elements of `x` in the MX format of `type`, and what `dequantize` needs for them.
[[nodiscard]] inline std::pair<value, scaling> mx_quantize(const value& x, dtype type,
                                                           int axis = -1, int64_t block = 32) {
  const std::vector<value> results =
      x.get_graph().apply("mx_quantize", {x}, {{"dtype", type}, {"axis", axis}, {"block", block}});
  return {results[0], {.scale = results[1], .axes = {axis}, .blocks = {block}}};
}

[[nodiscard]] inline value reshape(const value& x, list<dim> shape) {
  return detail::apply_one("reshape", {x}, {{"shape", shape}});
}

[[nodiscard]] inline value broadcast(const value& x, list<dim> shape) {
  return detail::apply_one("broadcast", {x}, {{"shape", shape}});
}

[[nodiscard]] inline value permute(const value& x, list<dim> axes) {
  return detail::apply_one("permute", {x}, {{"axes", axes}});
}

[[nodiscard]] inline value slice(const value& x, int axis, const dim& start, const dim& stop,
                                 int64_t step = 1) {
  return detail::apply_one("slice", {x},
                           {{"axis", axis}, {"start", start}, {"stop", stop}, {"step", step}});
}

[[nodiscard]] inline value concat(list<value> parts, int axis) {
  return detail::apply_one("concat", parts, {{"axis", axis}});
}

[[nodiscard]] inline value gather(const value& x, const value& indices, int axis) {
  return detail::apply_one("gather", {x, indices}, {{"axis", axis}});
}

/// `x[indices]`: an embedding lookup.
[[nodiscard]] inline value index(const value& x, const value& indices) {
  return detail::apply_one("index", {x, indices});
}

/// NumPy's. `graph::apply` gives the other contractions.
[[nodiscard]] inline value matmul(const value& a, const value& b) {
  return detail::apply_one("matmul", {a, b}, {});
}

[[nodiscard]] inline value softmax(const value& x, int axis = -1) {
  return detail::apply_one("softmax", {x}, {{"axis", axis}});
}

/// Over the last axis.
[[nodiscard]] inline value layer_norm(const value& x, const value& weight, const value& bias,
                                      double epsilon = 1e-5) {
  return detail::apply_one("layer_norm", {x, weight, bias}, {{"epsilon", epsilon}});
}

/// Over the last axis.
[[nodiscard]] inline value rms_norm(const value& x, const value& weight, double epsilon = 1e-5) {
  return detail::apply_one("rms_norm", {x, weight}, {{"epsilon", epsilon}});
}

}  // namespace frit
