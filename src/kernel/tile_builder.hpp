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
  ValueId index(const Expr& value);
  ValueId test(std::vector<Expr> conditions);
  ValueId load(int buffer, DType type, const Expr& offset, std::vector<Expr> conditions = {});
  ValueId check(int number, ValueId index, const Expr& size, std::vector<Expr> conditions);
  ValueId after(ValueId value, std::span<const ValueId> checks);
  /// `chosen` is the result type of a cast or a bitcast.
  ValueId map(Op op, std::vector<ValueId> operands, DType chosen = DType::Bool);
  ValueId cast(ValueId value, DType type);
  ValueId reduce(Reduction reduction, ValueId value, AxisSet axes, const Expr& position = 0);
  void store(int buffer, const Expr& offset, ValueId value, AxisSet inner);
  /// A store at an `offset` that is made of `checks`.
  void scatter(int buffer, const Expr& offset, ValueId value, AxisSet inner,
               std::span<const ValueId> checks, std::optional<Op> combine);

  [[nodiscard]] DType type_of(ValueId value) const { return kernel_[value].type; }

 private:
  ValueId add(Instruction instruction);

  Kernel& kernel_;
  std::map<Instruction, ValueId> ids_;
};

}  // namespace frit::impl::tile
