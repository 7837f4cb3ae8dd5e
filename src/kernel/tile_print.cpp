#include <utility>

#include "kernel/tile.hpp"
#include "support/overloaded.hpp"

namespace frit::impl::tile {
namespace {

std::string axes_text(AxisSet axes) {
  std::vector<std::string> names;
  for (const int axis : axes.list()) names.push_back(fmt::format("i{}", axis));
  return join(names);
}

/// The name of an instruction, and what follows its operands.
std::pair<std::string_view, std::string> words_of(ValueId id, const Instruction& value) {
  using Words = std::pair<std::string_view, std::string>;
  const std::string over = " over " + axes_text(value.inner);
  const auto element_of = [&](int buffer) {
    return fmt::format(" buffer{}[{}]", buffer, value.expr);
  };
  const auto by = [](auto op) { return fmt::format(" by {}", op); };
  return std::visit(
      Overloaded{
          [](const inst::Constant& it) { return Words{"constant", fmt::format(" {}", it.value)}; },
          [&](inst::Index) { return Words{"index", fmt::format(" {}", value.expr)}; },
          [](inst::Test) { return Words{"test", ""}; },
          [&](inst::Load it) { return Words{"load", element_of(it.buffer)}; },
          [&](inst::Check) {
            return Words{"check", fmt::format(" as i{} < {}", checked_slot(id), value.expr)};
          },
          [](inst::After) { return Words{"after", ""}; },
          [](inst::Map it) { return Words{to_string(it.op), ""}; },
          [&](inst::Reduce it) { return Words{"reduce", by(it.reduction) + over}; },
          [&](inst::Dot it) {
            if (!it.words) return Words{"dot", over};
            return Words{"dot",
                         fmt::format(" in words of {} by {}{}", it.words->a, it.words->b, over)};
          },
          [&](inst::Scan it) { return Words{"scan", by(it.reduction) + over}; },
          [&](const inst::Sort& it) {
            return Words{"sort", fmt::format("{} at rank {} of {} from {}", over, value.expr,
                                             it.count, it.first)};
          },
          [&](const inst::Merge& it) {
            return Words{"merge",
                         fmt::format("{} in runs of {} at rank {}", over, it.run, value.expr)};
          },
          [](inst::SortedKey) { return Words{"sorted_key", ""}; },
          [&](inst::Store it) {
            return Words{"store", " to" + element_of(it.buffer) +
                                      (it.combine ? by(*it.combine) : "") +
                                      (it.is_atomic ? ", atomically" : "")};
          },
      },
      value.kind);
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
    const auto [name, attributes] = words_of(id, value);
    text += fmt::format("  %{} = {}", id, name);
    if (!value.operands.empty()) text += " %" + join(value.operands, ", %");
    text += attributes;
    if (!value.conditions.empty()) {
      text += fmt::format(" if {} >= 0", join(value.conditions, " >= 0, "));
    }
    text += fmt::format(" : {}[{}]\n", value.type, axes_text(varying[id]));
  }
  return text;
}

}  // namespace frit::impl::tile
