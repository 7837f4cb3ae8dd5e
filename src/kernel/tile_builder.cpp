#include "kernel/tile_builder.hpp"

#include <algorithm>
#include <set>

namespace frit::impl::tile {
namespace {

std::vector<ValueId> followed_by(ValueId first, std::span<const ValueId> rest) {
  std::vector<ValueId> all{first};
  std::ranges::copy(rest, std::back_inserter(all));
  return all;
}

}  // namespace

ValueId Builder::add(Instruction instruction) {
  std::set<ValueId> checks;
  const auto collect_checks = [&](const Expr& expr) {
    for (const int slot : index_slots(expr)) {
      if (slot >= checked_slot(0)) checks.insert(slot - checked_slot(0));
    }
  };
  collect_checks(instruction.expr);
  for (const Expr& condition : instruction.conditions) collect_checks(condition);
  for (const ValueId operand : instruction.operands) checks.erase(operand);
  instruction.operands.insert(instruction.operands.end(), checks.begin(), checks.end());

  const auto [entry, is_new] = ids_.try_emplace(instruction);
  if (is_new) entry->second = kernel_.add(std::move(instruction));
  return entry->second;
}

ValueId Builder::copy(const Kernel& source, ValueId root, const IndexReplacer& axis_of) {
  std::vector<ValueId> copies(root + 1);
  for (const ValueId id : cone(source, {&root, 1})) {
    copies[id] = source[id].reduces() ? id : add(renumbered(source[id], copies, axis_of));
  }
  return copies[root];
}

ValueId Builder::constant(Scalar value) {
  return add({.kind = inst::Constant{value}, .type = value.type()});
}

ValueId Builder::number(DType type, double value) {
  return constant(Scalar::from_double(type, value));
}

ValueId Builder::index(const Expr& value) {
  return add({.kind = inst::Index{}, .expr = value});
}

ValueId Builder::test(std::vector<Expr> conditions) {
  return add({.kind = inst::Test{}, .type = DType::Bool, .conditions = std::move(conditions)});
}

ValueId Builder::load(int buffer, DType type, const Expr& offset, std::vector<Expr> conditions) {
  return add({.kind = inst::Load{buffer},
              .type = type,
              .expr = offset,
              .conditions = std::move(conditions)});
}

ValueId Builder::check(int number, ValueId index, const Expr& size, std::vector<Expr> conditions) {
  return add({.kind = inst::Check{number},
              .operands = {index},
              .expr = size,
              .conditions = std::move(conditions)});
}

ValueId Builder::after(ValueId value, std::span<const ValueId> checks) {
  return add(
      {.kind = inst::After{}, .type = type_of(value), .operands = followed_by(value, checks)});
}

ValueId Builder::map(Op op, std::vector<ValueId> operands, DType chosen) {
  std::vector<DType> types;
  for (const ValueId operand : operands) types.push_back(type_of(operand));
  return add({.kind = inst::Map{op},
              .type = result_type(op, types, chosen),
              .operands = std::move(operands)});
}

ValueId Builder::cast(ValueId value, DType type) {
  return type_of(value) == type ? value : map(Op::Cast, {value}, type);
}

ValueId Builder::reduce(Reduction reduction, ValueId value, AxisSet axes, const Expr& position) {
  const bool wants_position = gives_position(reduction);
  return add({.kind = inst::Reduce{reduction},
              .type = wants_position ? DType::I64 : type_of(value),
              .operands = {value},
              .expr = wants_position ? position : 0,
              .inner = axes});
}

ValueId Builder::dot(ValueId a, ValueId b, AxisSet axes, inst::Dot kind) {
  return add({.kind = kind, .type = type_of(a), .operands = {a, b}, .inner = axes});
}

ValueId Builder::softmax_shift(ValueId maximum) {
  return map(Op::Max, {maximum, constant(least_shift(type_of(maximum)))});
}

ValueId Builder::accumulate(const Instruction& root, ValueId total, ValueId first, ValueId last) {
  if (root.is<inst::Reduce>()) return map(info(root.reduction()).step.value(), {total, first});
  if (is_float(root.type)) return map(Op::MulAdd, {first, last, total});
  return map(Op::Add, {total, map(Op::Mul, {first, last})});
}

void Builder::store(int buffer, const Expr& offset, ValueId value, AxisSet inner) {
  scatter(buffer, offset, value, inner, {}, std::nullopt);
}

void Builder::scatter(int buffer, const Expr& offset, ValueId value, AxisSet inner,
                      std::span<const ValueId> checks, std::optional<Op> combine) {
  add({.kind = inst::Store{buffer, combine},
       .type = type_of(value),
       .operands = followed_by(value, checks),
       .expr = offset,
       .inner = inner});
}

Kernel rebuild(const Kernel& source, const Rewrite& rewrite) {
  Kernel result{source.axes};
  Builder ir(result);
  std::vector<ValueId> new_ids;
  for (ValueId id = 0; id < source.values.size(); ++id) {
    const std::optional<ValueId> replacement = rewrite(ir, id, new_ids);
    new_ids.push_back(replacement ? *replacement : ir.add(renumbered(source[id], new_ids)));
  }
  remove_dead_code(result);
  return result;
}

}  // namespace frit::impl::tile
