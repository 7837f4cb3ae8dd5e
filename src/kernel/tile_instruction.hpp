// The instructions of the tile IR. Each comment starts with the operands that its kind takes.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernel/axis_set.hpp"
#include "scalar/matrix.hpp"
#include "scalar/reduction.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl::inst {

struct Constant {
  Scalar value;
  auto operator<=>(const Constant&) const = default;
};

/// Gives `expr`, as an i64.
struct Index {
  auto operator<=>(const Index&) const = default;
};

/// Gives whether the `conditions` hold.
struct Test {
  auto operator<=>(const Test&) const = default;
};

/// Gives the element at the offset `expr` where the `conditions` hold, and else zero.
struct Load {
  int buffer = 0;
  auto operator<=>(const Load&) const = default;
};

/// (index): where the `conditions` hold, records a fault unless the index lies in [0, `expr`).
struct Check {
  int number = 0;  ///< Among the checks of its launch.
  auto operator<=>(const Check&) const = default;
};

/// (value, checks...): gives the value, once the checks have run.
struct After {
  auto operator<=>(const After&) const = default;
};

/// (operands...): applies an op of the op table to each element.
struct Map {
  Op op = Op::Add;
  auto operator<=>(const Map&) const = default;
};

/// (value): reduces it along `inner`. For argmin and argmax, `expr` is an element's position.
struct Reduce {
  Reduction reduction = Reduction::Sum;
  /// It serves a variance of f32 elements, which are cast to f64 only so that nothing cancels or
  /// overflows. The variance needs no more digits than an f32 has.
  bool is_of_widened_f32 = false;
  auto operator<=>(const Reduce&) const = default;
};

/// (a, b), and with `scales_blocks` (zero point of a, scale of a, scale of b): sums the products of
/// a and b along `inner`.
struct Dot {
  static constexpr size_t kZeroPoint = 2;
  static constexpr size_t kScales = 3;

  /// With these, the operands are u32 words of narrow factors, and all of their products count.
  std::optional<WordFactors> words;
  bool has_one_product_per_word = false;  ///< The other fields of the first operand are 0.
  /// Of a total of a `Stream`: a narrow float that its result is rounded to before it is stored.
  std::optional<DType> rounded_to;
  /// The products of `a - zero point` and `b` are summed in i32 along the last axis, along which
  /// the three other operands stay the same. Each such sum is scaled, and those are added in f32.
  bool scales_blocks = false;
  bool permits_tf32 = false;  ///< See `prim::Contract`.

  /// What the products are added to, in a dot of `type`.
  [[nodiscard]] DType sum_type(DType type) const { return scales_blocks ? DType::I32 : type; }
  auto operator<=>(const Dot&) const = default;
};

/// (value, carry?): gives the running reduction of the value along `inner`, in row-major order. The
/// carry has the type of the totals, and stands for all that comes before.
struct Scan {
  Reduction reduction = Reduction::Sum;
  auto operator<=>(const Scan&) const = default;
};

/// (key, position): orders the elements along `inner` by their keys, and equal keys by their
/// positions, which ascend. Gives the position of the one with the rank `first + expr`, where
/// `expr` lies below `count`. A rank past the last element has the greatest key and `kNoPosition`.
struct Sort {
  static constexpr int64_t kNoPosition = 0xFFFF'FFFF;

  Expr first;
  Expr count;
  int workspace = 0;  ///< On a GPU, the buffer for rows that shared memory cannot hold.
  auto operator<=>(const Sort&) const = default;
};

/// (key, position): a sort of a window of `inner` that holds two sorted runs, of which the first is
/// `run` long. Gives the position with the rank `expr`, which steps by 1 along the stores' axis.
struct Merge {
  Expr run;
  auto operator<=>(const Merge&) const = default;
};

/// (sort or merge): gives the key that goes with its position.
struct SortedKey {
  auto operator<=>(const SortedKey&) const = default;
};

/// (value, checks...): writes it at the offset `expr`, along `inner` in row-major order.
struct Store {
  int buffer = 0;
  std::optional<Op> combine;  ///< Writes `combine(old, value)`.
  bool is_atomic = false;     ///< Several points of the parallel axes may hit one element.
  auto operator<=>(const Store&) const = default;
};

}  // namespace frit::impl::inst

namespace frit::impl::tile {

using ValueId = uint32_t;

using InstructionKind =
    std::variant<inst::Constant, inst::Index, inst::Test, inst::Load, inst::Check, inst::After,
                 inst::Map, inst::Reduce, inst::Dot, inst::Scan, inst::Sort, inst::Merge,
                 inst::SortedKey, inst::Store>;

/// What is particular to an instruction is in its `kind`. The other fields hold all that it refers
/// to in its kernel (values, indices and axes), so that a pass can renumber any instruction.
struct Instruction {
  InstructionKind kind;
  DType type = DType::I64;  ///< Of the result, or of what is stored.
  /// The checks whose indices the expressions use come after the operands of the kind.
  std::vector<ValueId> operands;
  Expr expr;
  std::vector<Expr> conditions;  ///< They hold where none of them is negative.
  AxisSet inner;                 ///< The inner axes that it loops over.

  template <class Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  template <class Kind>
  [[nodiscard]] const Kind& as() const {
    return std::get<Kind>(kind);
  }
  template <class Kind>
  [[nodiscard]] Kind& as() {
    return std::get<Kind>(kind);
  }

  /// Nothing unless it is a map.
  [[nodiscard]] std::optional<Op> op() const;
  /// Nothing unless it is a store that combines.
  [[nodiscard]] std::optional<Op> combine() const;
  /// Of a load, a store, or a GPU's sort.
  [[nodiscard]] int buffer() const;
  /// Of a reduction, a dot or a scan.
  [[nodiscard]] Reduction reduction() const;

  [[nodiscard]] bool reduces() const { return is<inst::Reduce>() || is<inst::Dot>(); }
  [[nodiscard]] bool sorts() const { return is<inst::Sort>() || is<inst::Merge>(); }
  [[nodiscard]] bool is_access() const { return is<inst::Load>() || is<inst::Store>(); }
  /// A load that needs no checked index.
  [[nodiscard]] bool is_direct_load() const { return is<inst::Load>() && operands.empty(); }
  [[nodiscard]] bool is_constant(double value) const {
    return is<inst::Constant>() && as<inst::Constant>().value.to_double() == value;
  }

  auto operator<=>(const Instruction&) const = default;
};

}  // namespace frit::impl::tile
