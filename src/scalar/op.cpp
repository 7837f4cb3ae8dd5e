#include "scalar/op.hpp"

#include <array>

#include "support/error.hpp"

namespace frit::impl {
namespace {

#define FRIT_ROW(id, text, arity, operands, result, form, cost) \
  OpInfo{text, arity, Operands::operands, Result::result, Form::form, cost},
constexpr std::array kOpTable{FRIT_OPS(FRIT_ROW)};
#undef FRIT_ROW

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
    case Operands::Ordered: return has_arithmetic(type);
    case Operands::Numeric: return has_arithmetic(type) && type != DType::Bool;
    case Operands::Float: return has_arithmetic(type) && is_float(type);
    case Operands::Integer: return is_integer(type);
    case Operands::Bitwise: return !is_float(type);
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
  if (op == Op::Bitcast) {
    const bool has_bool = type == DType::Bool || chosen == DType::Bool;
    if (has_bool || bit_width(type) != bit_width(chosen)) {
      return fmt::format("the bits of {} cannot be read as {}", type, chosen);
    }
  }
  return std::nullopt;
}

DType result_type(Op op, std::span<const DType> operands, DType chosen) {
  switch (info(op).result) {
    case Result::Same: return operands.back();
    case Result::Bool: return DType::Bool;
    case Result::Chosen: return chosen;
  }
  internal_error("unknown result class");
}

}  // namespace frit::impl
