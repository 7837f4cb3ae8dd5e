#include <array>

#include "kernel/tile.hpp"

namespace frit::impl::tile {
namespace {

std::string axes_text(AxisSet axes) {
  std::vector<std::string> names;
  for (const int axis : axes.list()) names.push_back(fmt::format("i{}", axis));
  return join(names);
}

std::string_view mnemonic(const Instruction& value) {
#define FRIT_ROW(id, text) std::string_view(text),
  static constexpr std::array kNames{FRIT_TILE_OPCODES(FRIT_ROW)};
#undef FRIT_ROW
  if (value.opcode == Opcode::Map && value.op) return to_string(*value.op);
  return kNames.at(static_cast<size_t>(value.opcode));
}

/// What follows the operands.
std::string attributes(ValueId id, const Instruction& value) {
  switch (value.opcode) {
    case Opcode::Constant: return fmt::format(" {}", value.constant);
    case Opcode::Index: return fmt::format(" {}", value.expr);
    case Opcode::Load: return fmt::format(" buffer{}[{}]", value.number, value.expr);
    case Opcode::Check: return fmt::format(" as i{} < {}", checked_slot(id), value.expr);
    case Opcode::Sort: return fmt::format(" over {}", axes_text(value.inner));
    case Opcode::Scan:
    case Opcode::Reduce:
      return fmt::format(" by {} over {}", value.reduction, axes_text(value.inner));
    case Opcode::Dot:
      return fmt::format("{} over {}", value.in_pairs ? " in pairs" : "", axes_text(value.inner));
    case Opcode::Store:
      return fmt::format(" to buffer{}[{}]{}{}", value.number, value.expr,
                         value.op ? fmt::format(" by {}", *value.op) : "",
                         value.is_atomic ? ", atomically" : "");
    case Opcode::Test:
    case Opcode::After:
    case Opcode::Map: break;
  }
  return "";
}

}  // namespace

std::string to_string(const Kernel& kernel) {
  std::string text;
  for (int number = 0; const Axis& axis : kernel.axes) {
    text +=
        fmt::format("  {} i{} < {}", axis.parallel ? "parallel" : "inner", number++, axis.extent);
    if (axis.window) text += fmt::format(" from {} to {}", axis.window->begin, axis.window->end);
    text += axis.streamed ? " streamed\n" : "\n";
  }
  const std::vector<AxisSet> varying = varying_axes(kernel);
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const Instruction& value = kernel[id];
    text += fmt::format("  %{} = {}", id, mnemonic(value));
    if (!value.operands.empty()) text += " %" + join(value.operands, ", %");
    text += attributes(id, value);
    if (!value.conditions.empty()) {
      text += fmt::format(" if {} >= 0", join(value.conditions, " >= 0, "));
    }
    text += fmt::format(" : {}[{}]\n", value.type, axes_text(varying[id]));
  }
  return text;
}

}  // namespace frit::impl::tile
