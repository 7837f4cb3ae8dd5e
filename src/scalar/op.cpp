#include "scalar/op.hpp"

#include <array>

#include "support/error.hpp"

namespace frit::impl {
namespace {

#define FRIT_ROW(id, text, arity, operands, result, form, cost) \
  OpInfo{text, arity, Operands::operands, Result::result, Form::form, cost},
constexpr std::array kOpTable{FRIT_OPS(FRIT_ROW)};
#undef FRIT_ROW

std::optional<std::string> cast_error(DType from, DType to) {
  if (from == to || (is_number(from) && is_number(to))) return std::nullopt;
  const DType opaque = is_number(from) ? to : from;
  const bool is_quantized = info(opaque).kind == TypeKind::Quantized;
  return fmt::format("{} has no casts; use {}bitcast", opaque,
                     is_quantized ? "quantize, dequantize or " : "");
}

std::optional<std::string> bitcast_error(DType from, DType to) {
  const auto has_plain_bits = [](DType type) { return type != DType::Bool && !is_complex(type); };
  if (has_plain_bits(from) && has_plain_bits(to) && bit_width(from) == bit_width(to)) {
    return std::nullopt;
  }
  return fmt::format("the bits of {} cannot be read as {}", from, to);
}

}  // namespace

const OpInfo& info(Op op) {
  return kOpTable.at(static_cast<size_t>(op));
}

std::span<const Op> all_ops() {
#define FRIT_ROW(id, ...) Op::id,
  static constexpr std::array kAll{FRIT_OPS(FRIT_ROW)};
#undef FRIT_ROW
  return kAll;
}

std::optional<Op> find_op(std::string_view name) {
  for (const Op op : all_ops()) {
    if (info(op).name == name) return op;
  }
  return std::nullopt;
}

std::string_view to_string(Op op) {
  return info(op).name;
}

bool accepts(Operands operands, DType type) {
  switch (operands) {
    case Operands::Any: return true;
    case Operands::Equatable: return has_arithmetic(type);
    case Operands::Ordered: return has_arithmetic(type) && !is_complex(type);
    case Operands::Arithmetic: return has_arithmetic(type) && type != DType::Bool;
    case Operands::Numeric: return has_arithmetic(type) && (is_float(type) || is_integer(type));
    case Operands::Analytic: return has_arithmetic(type) && is_float(real_type(type));
    case Operands::Float: return has_arithmetic(type) && is_float(type);
    case Operands::Integer: return has_arithmetic(type) && is_integer(type);
    case Operands::Bitwise: return has_arithmetic(type) && !is_float(real_type(type));
    case Operands::Complex: return is_complex(type);
    case Operands::Part: return complex_type(type).has_value();
  }
  internal_error("unknown operand class");
}

std::optional<std::string> type_error(Op op, std::span<const DType> operands, DType chosen) {
  const OpInfo& row = info(op);
  if (std::ssize(operands) != row.arity) {
    return fmt::format("it takes {} operands, not {}", row.arity, operands.size());
  }
  if (op == Op::Select) {
    if (operands.front() != DType::Bool) return "the condition is not bool";
    operands = operands.subspan(1);
  }
  const DType type = operands.front();
  for (const DType other : operands) {
    if (other != type) return "the types differ";
  }
  if (!accepts(row.operands, type)) return fmt::format("it is not defined for {}", type);
  if (op == Op::Cast) return cast_error(type, chosen);
  if (op == Op::Bitcast) return bitcast_error(type, chosen);
  return std::nullopt;
}

DType result_type(Op op, std::span<const DType> operands, DType chosen) {
  switch (info(op).result) {
    case Result::Same: return operands.back();
    case Result::Bool: return DType::Bool;
    case Result::Chosen: return chosen;
    case Result::Real: return real_type(operands.back());
    case Result::Complex: return complex_type(operands.back()).value_or(operands.back());
  }
  internal_error("unknown result class");
}

}  // namespace frit::impl
