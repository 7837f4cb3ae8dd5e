#pragma once

#include <map>
#include <vector>

#include "kernel/tile.hpp"

namespace frit::impl::tile {

/// Adds instructions to a kernel. Equal ones are shared, and checked indices become operands.
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  ValueId constant(Scalar value);
  ValueId number(DType type, double value);
  ValueId index(const Expr& value);
  ValueId test(std::vector<Expr> conditions);
  ValueId load(int buffer, DType type, const Expr& offset, std::vector<Expr> conditions = {});
  ValueId check(int number, ValueId index, const Expr& size, std::vector<Expr> conditions);
  ValueId after(ValueId value, std::span<const ValueId> checks);
  /// `chosen` is the result type of a cast or a bitcast.
  ValueId map(Op op, std::vector<ValueId> operands, DType chosen = DType::Bool);
  ValueId cast(ValueId value, DType type);
  ValueId reduce(Reduction reduction, ValueId value, AxisSet axes, const Expr& position = 0);
  ValueId dot(ValueId a, ValueId b, AxisSet axes, inst::Dot kind = {});
  /// What an online softmax subtracts from scores with this `maximum`. See `Stream`.
  ValueId softmax_shift(ValueId maximum);
  /// One step of the reduction or the dot `root`, with these in place of its first and last
  /// operand.
  ValueId accumulate(const Instruction& root, ValueId total, ValueId first, ValueId last);
  void store(int buffer, const Expr& offset, ValueId value, AxisSet inner);
  /// A store at an `offset` that is made of `checks`.
  void scatter(int buffer, const Expr& offset, ValueId value, AxisSet inner,
               std::span<const ValueId> checks, std::optional<Op> combine);

  /// The value `root` of `source` at the indices that `axis_of` gives. If it needs the result of a
  /// stage, `source` must be the builder's own kernel.
  ValueId copy(const Kernel& source, ValueId root, const IndexReplacer& axis_of);
  /// Adds an instruction whose expressions may use checks that are not among its operands yet.
  ValueId add(Instruction instruction);

  [[nodiscard]] Kernel& kernel() { return kernel_; }
  [[nodiscard]] DType type_of(ValueId value) const { return kernel_[value].type; }

 private:
  Kernel& kernel_;
  std::map<Instruction, ValueId> ids_;
};

/// What replaces the value `old` of a kernel, or nothing if it stays. `new_ids` are those of the
/// values before it.
using Rewrite = std::function<std::optional<ValueId>(Builder& ir, ValueId old,
                                                     std::span<const ValueId> new_ids)>;

/// A kernel with the axes of `source`, and what `rewrite` makes of its values, less the dead ones.
[[nodiscard]] Kernel rebuild(const Kernel& source, const Rewrite& rewrite);

}  // namespace frit::impl::tile
