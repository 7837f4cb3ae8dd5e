#include "lower/simt/emit/indices.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "kernel/tile.hpp"
#include "math/index_arithmetic.hpp"
#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

bool is_linear(const Expr& expr) {
  bool linear = true;
  for_each_atom(expr,
                [&](const AtomNode& atom) { linear &= atom.is_symbol() || !atom.has_indices; });
  return linear;
}

}  // namespace

Expr Indices::add(Slot slot, const Expr& extent) {
  slots_.push_back(std::move(slot));
  return Expr::index(tile::kFirstFreeSlot + static_cast<int>(slots_.size()) - 1, extent);
}

Expr Indices::bind(Value value, const Expr& extent) {
  if (const std::optional<Scalar> constant = value.as_constant()) return constant->to_int();
  const auto [entry, is_new] = bound_.try_emplace({value.id, extent});
  if (is_new) entry->second = add({.value = value}, extent);
  return entry->second;
}

Expr Indices::pin(const Expr& value, const Expr& extent) {
  return bind(evaluate(value), extent);
}

Expr Indices::name(const Expr& definition, const Expr& extent) {
  if (is_linear(definition)) return definition;
  const auto [entry, is_new] = named_.try_emplace({definition, extent});
  if (is_new) entry->second = add({.definition = definition}, extent);
  return entry->second;
}

Expr Indices::clamp(const Expr& value, const Expr& count) {
  const auto [entry, is_new] = clamped_.try_emplace({value, count});
  if (is_new) {
    // An index of extent 1 would be the constant 0, like every other.
    entry->second = add({.definition = min(value, count - 1)}, count == 1 ? 2 : count);
  }
  return entry->second;
}

Value Indices::value_of(int slot) {
  const Slot known = slots_.at(slot - tile::kFirstFreeSlot);
  if (known.value && (!known.definition || builder_.is_visible(*known.value))) return *known.value;
  const Value value = evaluate(known.definition.value());
  slots_[slot - tile::kFirstFreeSlot].value = value;
  return value;
}

Value Indices::evaluate(const Expr& expr, DType type) {
  return math::evaluate(
      builder_, expr, type, [&](int slot) { return value_of(slot); },
      [&](const Expr& value) { return from_host(value); });
}

Value Indices::from_host(const Expr& value) {
  const auto position = std::ranges::find(arguments_, value) - arguments_.begin();
  if (position == std::ssize(arguments_)) arguments_.push_back(value);
  return builder_.size(static_cast<int>(position));
}

Value Indices::evaluate(const Expr& expr) {
  return evaluate(expr, math::index_type(expr));
}

Value Indices::holds(std::span<const Expr> conditions) {
  const std::optional<Conditions> open = canonical(conditions);
  Value all = builder_.boolean(open.has_value());
  for (const Expr& condition : open.value_or(Conditions())) {
    // Neighbours differ in the constant alone, and so share the rest.
    const Expr varying = condition - condition.constant_term();
    const bool is_narrow =
        math::index_type(varying) == DType::I32 && math::index_type(condition) == DType::I32;
    const Value left = evaluate(varying, is_narrow ? DType::I32 : DType::I64);
    all = all & (left >= -condition.constant_term());
  }
  return all;
}

Values Indices::loop(const Expr& count, const Values& initial, const LoopBody& body) {
  return loop(0, count, count, initial, body);
}

Values Indices::loop(const Expr& begin, const Expr& end, const Expr& extent, const Values& initial,
                     const LoopBody& body) {
  const DType type = math::index_type(extent);
  const lane::LoopRange range{cast(evaluate(begin), type), cast(evaluate(end), type), 1,
                              /*guards_loads=*/!provably_lt(begin, end)};
  return builder_.loop(range, initial, [&](Value counter, const Values& carried) {
    return body(bind(counter, extent), carried);
  });
}

void Indices::when(std::span<const Expr> conditions, const std::function<void()>& body) {
  builder_.only_if(holds(conditions), body);
}

std::optional<Conditions> canonical(std::span<const Expr> conditions) {
  Conditions open;
  for (const Expr& condition : conditions) {
    if (provably_nonnegative(condition)) continue;
    if (provably_lt(condition, 0)) return std::nullopt;
    const Expr varying = condition - condition.constant_term();
    open.push_back(condition - floor_mod(condition.constant_term(), known_divisor(varying)));
  }
  std::ranges::sort(open);
  open.erase(std::ranges::unique(open).begin(), open.end());
  return open;
}

}  // namespace frit::impl::simt
