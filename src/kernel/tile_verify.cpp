#include <algorithm>

#include "kernel/tile.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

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
    invariant(std::ranges::count(user.operands, check) > 0 && kernel[check].is<inst::Check>(),
              "a checked index is not among the operands");
  });
}

void verify_types(const Kernel& kernel, const Instruction& value) {
  std::vector<DType> types;
  for (const ValueId operand : value.operands) types.push_back(kernel[operand].type);
  const auto keeps_type = [&] { invariant(types.at(0) == value.type, "a value changes its type"); };
  const auto sorts_keys = [&] {
    invariant(value.type == DType::I64 && types.at(1) == DType::I64 && !value.inner.empty(),
              "a sort is malformed");
  };
  std::visit(
      Overloaded{
          [&](inst::Map map) {
            invariant(!type_error(map.op, types, value.type) &&
                          result_type(map.op, types, value.type) == value.type,
                      "a map has the wrong types");
          },
          [&](inst::Reduce reduce) {
            invariant(types.at(0) == state_type(reduce.reduction, types[0]) && !value.inner.empty(),
                      "a reduction is malformed");
            invariant(value.type == (gives_position(reduce.reduction) ? DType::I64 : types[0]),
                      "a reduction has the wrong type");
          },
          [&](inst::Dot dot) {
            const DType sum = dot.sum_type(value.type);
            std::vector wanted(2, dot.words ? DType::U32 : sum);
            if (dot.scales_blocks) wanted.insert(wanted.end(), {sum, value.type, value.type});
            invariant(types == wanted && !value.inner.empty() &&
                          (dot.words ? dot.words->sum() == sum : has_native_arithmetic(sum)),
                      "a dot is malformed");
          },
          [&](inst::Check) { invariant(types.at(0) == DType::I64, "an index is not i64"); },
          [&](const inst::Sort&) { sorts_keys(); },
          [&](const inst::Merge&) { sorts_keys(); },
          [&](inst::SortedKey) {
            const Instruction& sort = kernel[value.operands.at(0)];
            invariant(sort.sorts() && value.type == kernel[sort.operands.front()].type,
                      "a key is not that of a sort");
          },
          [&](inst::Scan) { keeps_type(); },
          [&](inst::After) { keeps_type(); },
          [&](inst::Store) { keeps_type(); },
          [](const auto& /*without_operands*/) {},
      },
      value.kind);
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
      const AxisSet kept = kernel[root].is<inst::Reduce>() ? AxisSet() : stage.axes();
      invariant((parallel | kept).includes(varying[root]), "a stage uses an axis that it lacks");
    }
  }
}

}  // namespace frit::impl::tile
