// The primitives of the graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/control.hpp"
#include "scalar/op.hpp"
#include "scalar/reduction.hpp"
#include "scalar/scalar.hpp"
#include "support/shared_bytes.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl {

/// A node's position in its graph. Operands always have smaller ids than their users.
using NodeId = uint32_t;

namespace prim {

struct Input {
  int position = 0;  ///< In `Graph::inputs()`.
  bool operator==(const Input&) const = default;
};

/// A constant with one value everywhere.
struct Fill {
  Scalar value;
  bool operator==(const Fill&) const = default;
};

/// A constant of static shape, in row-major order.
struct Constant {
  SharedBytes data;
  bool operator==(const Constant&) const = default;
};

/// An i64 expression of the element's own index and of the sizes.
struct Iota {
  Expr value;
  bool operator==(const Iota&) const = default;
};

/// A scalar op on operands of one shape.
struct Map {
  Op op = Op::Add;
  bool operator==(const Map&) const = default;
};

/// result[i] = source[map(i)]. With a `fill`, that is the result wherever `map(i)` lies outside the
/// source or one of `conditions(i)` is negative. Without one, `map(i)` lies inside.
struct View {
  Index map;
  std::optional<Scalar> fill;
  std::vector<Expr> conditions;
  bool operator==(const View&) const = default;
};

struct Concat {
  int axis = 0;
  bool operator==(const Concat&) const = default;
};

/// In the `axes` of a gather or scatter: the coordinate comes from the next index operand.
inline constexpr int kIndexed = -1;

/// Operands: the source, then i64 indices, all of the result's shape. Along its axis `d` the source
/// is read at the result's coordinate `axes[d]`, or at an index. One out of range is an error.
struct Gather {
  std::vector<int> axes;
  bool operator==(const Gather&) const = default;
};

/// Operands: the base, the updates, then i64 indices of the updates' shape. The result is the base
/// with each update, in row-major order, written where a gather with these `axes` would read.
struct Scatter {
  std::vector<int> axes;
  std::optional<Op> combine;  ///< Writes `combine(old, update)`: add, mul, min or max.
  bool operator==(const Scatter&) const = default;
};

/// Reduces and removes `axes`, which are ascending. Over no elements it gives the identity, and
/// position 0.
struct Reduce {
  Reduction reduction = Reduction::Sum;
  std::vector<int> axes;
  bool operator==(const Reduce&) const = default;
};

/// Each element becomes the reduction of itself and those before it along `axis`. The reduction has
/// a step, and the type is real.
struct Scan {
  Reduction reduction = Reduction::Sum;
  int axis = 0;
  bool operator==(const Scan&) const = default;
};

/// The i64 positions along `axis` of the operand's elements, which are i32 or i64, in ascending
/// order. Equal elements keep their order.
struct Sort {
  int axis = 0;
  /// Only the compiler sets it: the result holds just the ranks from this one on, as many as its
  /// stated shape has.
  std::optional<Expr> first_rank;
  bool operator==(const Sort&) const = default;
};

/// Sums products: [batch, rows, depth] and [batch, columns, depth] give [batch, rows, columns].
/// Each name stands for any number of axes. Products are added unrounded where the device can.
struct Contract {
  int batch_axes = 0;
  int depth_axes = 0;
  /// Only the compiler sets it, for an online softmax: a reduction whose state is a maximum, a sum
  /// of weights, and these sums of products. The left operand then holds scores, of any float type,
  /// and a score counts as the weight exp(score - the maximum of its row). The weights of a row of
  /// minus infinities are 0. A third operand, if any, multiplies each weight in the products.
  bool is_softmax = false;
  bool permits_tf32 = false;  ///< Its f32 factors may be rounded to tf32, in any fpmath mode.
  bool operator==(const Contract&) const = default;
};

/// The rest of the state of its operand, an online softmax: for each row, the `Max` of the scores
/// or the `Sum` of the weights. Only the compiler adds it.
struct RowStatistic {
  Reduction reduction = Reduction::Max;
  bool operator==(const RowStatistic&) const = default;
};

}  // namespace prim

using Primitive =
    std::variant<prim::Input, prim::Fill, prim::Constant, prim::Iota, prim::Map, prim::View,
                 prim::Concat, prim::Gather, prim::Scatter, prim::Reduce, prim::Scan, prim::Sort,
                 prim::Contract, prim::RowStatistic, prim::Measure, prim::Draw, prim::Require,
                 prim::Branch, prim::Otherwise, prim::EndBranch, prim::Loop, prim::Carried,
                 prim::EndLoop, prim::Call, prim::Result>;

struct Node {
  Primitive primitive;
  std::vector<NodeId> operands;
  TensorType type;

  /// The primitive if it is a `P`, or null.
  template <class P>
  [[nodiscard]] const P* as() const {
    return std::get_if<P>(&primitive);
  }
  template <class P>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<P>(primitive);
  }
  /// Nothing unless it is a map.
  [[nodiscard]] std::optional<Op> op() const {
    const auto* map = as<prim::Map>();
    return map != nullptr ? std::optional(map->op) : std::nullopt;
  }

  bool operator==(const Node&) const = default;
};

/// "view", "gather" and so on; for a map or a reduction, the name of its op.
[[nodiscard]] std::string_view primitive_name(const Node& node);

[[nodiscard]] bool is_online_softmax(const Node& node);

/// Whether its primitive is one of control.hpp.
[[nodiscard]] bool is_control(const Node& node);
/// Of the control nodes, only a `Carried` and a `Result` are tensors. The others have no type.
[[nodiscard]] bool is_tensor(const Node& node);
[[nodiscard]] bool opens_subgraph(const Node& node);
[[nodiscard]] bool closes_subgraph(const Node& node);
/// Whether it is an `EndBranch` or an `EndLoop`.
[[nodiscard]] bool is_end(const Node& node);

/// Calls `visit` on each expression of the node's shape and of its primitive.
void for_each_expr(Node& node, const std::function<void(Expr&)>& visit);
void for_each_expr(const Node& node, const std::function<void(const Expr&)>& visit);

/// The axis of a scan or a sort.
[[nodiscard]] std::optional<int> ordered_axis(const Node& node);

/// Where a gather reads, or a scatter writes, for its element `index`. `loaded` holds the values of
/// its index operands there.
[[nodiscard]] Index indexed_coordinates(std::span<const int> axes, std::span<const Expr> index,
                                        std::span<const Expr> loaded);

}  // namespace frit::impl
