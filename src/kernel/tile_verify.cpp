#include <algorithm>

#include "kernel/tile.hpp"
#include "support/error.hpp"

namespace frit::impl::tile {
namespace {

void verify_indices(const Kernel& kernel, const Instruction& user, const Expr& expr) {
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (atom.kind != AtomKind::Index) return;
    if (atom.slot < checked_slot(0)) {
      invariant(atom.slot < std::ssize(kernel.axes) && kernel.axes[atom.slot].extent == atom.left,
                "an index is not one of its kernel's axes");
      return;
    }
    const auto check = static_cast<ValueId>(atom.slot - checked_slot(0));
    invariant(std::ranges::count(user.operands, check) > 0 && kernel[check].opcode == Opcode::Check,
              "a checked index is not among the operands");
  });
}

void verify_types(const Kernel& kernel, const Instruction& value) {
  std::vector<DType> types;
  for (const ValueId operand : value.operands) types.push_back(kernel[operand].type);
  switch (value.opcode) {
    case Opcode::Map:
      invariant(value.op && !type_error(*value.op, types, value.type) &&
                    result_type(*value.op, types, value.type) == value.type,
                "a map has the wrong types");
      break;
    case Opcode::Reduce:
      invariant(types.at(0) == state_type(value.reduction, types[0]) && !value.inner.empty(),
                "a reduction is malformed");
      invariant(value.type == (gives_position(value.reduction) ? DType::I64 : types[0]),
                "a reduction has the wrong type");
      break;
    case Opcode::Dot:
      invariant(types == std::vector{value.type, value.type} && !value.inner.empty() &&
                    has_native_arithmetic(value.type),
                "a dot is malformed");
      break;
    case Opcode::Check: invariant(types.at(0) == DType::I64, "an index is not i64"); break;
    case Opcode::Sort: invariant(value.type == DType::I64, "a position is not i64"); break;
    case Opcode::Scan:
    case Opcode::After:
    case Opcode::Store: invariant(types.at(0) == value.type, "a value changes its type"); break;
    case Opcode::Constant:
    case Opcode::Index:
    case Opcode::Test:
    case Opcode::Load: break;
  }
}

}  // namespace

void verify(const Kernel& kernel) {
  invariant(std::ssize(kernel.axes) <= AxisSet::kCapacity, "a kernel has too many axes");
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const Instruction& value = kernel[id];
    invariant(std::ranges::all_of(value.operands, [&](ValueId operand) { return operand < id; }),
              "a tile value is used before it is defined");
    verify_indices(kernel, value, value.expr);
    for (const Expr& condition : value.conditions) verify_indices(kernel, value, condition);
    verify_types(kernel, value);
  }
  const AxisSet parallel = kernel.parallel_axes();
  const std::vector<AxisSet> varying = varying_axes(kernel);
  for (const Stage& stage : ordered_stages(kernel)) {
    invariant((stage.inner & parallel).empty(), "a stage loops over a parallel axis");
    for (const ValueId root : stage.roots) {
      const Opcode opcode = kernel[root].opcode;
      const AxisSet kept = opcode == Opcode::Reduce ? AxisSet() : stage.axes();
      invariant((parallel | kept).includes(varying[root]), "a stage uses an axis that it lacks");
    }
  }
}

}  // namespace frit::impl::tile
