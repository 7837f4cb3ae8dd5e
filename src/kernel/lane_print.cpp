#include <algorithm>
#include <array>

#include "kernel/lane.hpp"

namespace frit::impl::lane {
namespace {

std::string_view opcode_name(Opcode opcode) {
#define FRIT_ROW(id, text) std::string_view(text),
  static constexpr std::array kNames{FRIT_LANE_OPCODES(FRIT_ROW) FRIT_LANE_TILE_OPCODES(FRIT_ROW)
                                         FRIT_LANE_GPU_OPCODES(FRIT_ROW)};
#undef FRIT_ROW
  return kNames.at(static_cast<size_t>(opcode));
}

bool has_immediate(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kOpcodes{Size,      Buffer,    Result,      IsAligned,    HostScalar,
                                Exchange,  CopyAsync, AwaitCopies, LoadMatrices, Estimate,
                                ClearTile, LoadTile,  StreamTile,  StoreTile,    TileProduct};
  return std::ranges::find(kOpcodes, opcode) != kOpcodes.end();
}

/// Names values in order of appearance, and writes constants where they are used.
class Printer {
 public:
  explicit Printer(const Function& function)
      : function_(function), names_(function.values.size()) {}

  std::string run() && {
    print_block(function_.blocks.front(), 1);
    return std::move(text_);
  }

 private:
  const std::string& define(ValueId id) { return names_[id] = fmt::format("%{}", next_number_++); }

  [[nodiscard]] std::string list(std::span<const ValueId> ids) const {
    std::vector<std::string_view> names;
    for (const ValueId id : ids) names.push_back(names_[id]);
    return join(names);
  }

  static std::string constant_text(const Instruction& constant) {
    const Scalar value = Scalar::from_bits(constant.type.element, constant.immediate);
    if (value.type() == DType::I64) return to_string(value);
    const bool is_nan = value.to_double() != value.to_double();
    return is_nan ? fmt::format("{}(nan:{:#x})", value.type(), value.bits())
                  : fmt::format("{}({})", value.type(), value);
  }

  void print_block(const Block& block, size_t depth) {
    for (const ValueId id : block.instructions) {
      const Instruction& instruction = function_.values[id];
      if (instruction.opcode == Opcode::Constant) {
        names_[id] = constant_text(instruction);
        continue;
      }
      text_.append(2 * depth, ' ');
      print_instruction(id, instruction);
      if (has_body(instruction.opcode)) print_body(function_.blocks[instruction.body], depth);
      text_ += '\n';
    }
  }

  void print_instruction(ValueId id, const Instruction& instruction) {
    const Opcode opcode = instruction.opcode;
    if (!has_effect(opcode)) text_ += define(id) + " = ";
    text_ += opcode == Opcode::Map ? to_string(instruction.op) : opcode_name(opcode);
    if (!instruction.operands.empty()) text_ += " " + list(instruction.operands);
    if (opcode == Opcode::Atomic || opcode == Opcode::Extremum) {
      text_ += fmt::format(" by {}", instruction.op);
    }
    if (has_immediate(opcode)) text_ += fmt::format(" #{}", instruction.immediate);
    if (opcode == Opcode::MatrixProduct) {
      text_ += fmt::format(" [{}]", matrix_instruction_of(instruction));
    } else if (!instruction.data.empty()) {
      text_ += fmt::format(" [{}]", join(instruction.data, " "));
    }
    if (!has_effect(opcode) && !has_body(opcode)) text_ += " : " + to_string(instruction.type);
  }

  void print_body(const Block& body, size_t depth) {
    for (const ValueId argument : body.arguments) define(argument);
    text_ += body.arguments.empty() ? " {\n" : fmt::format(" as {} {{\n", list(body.arguments));
    print_block(body, depth + 1);
    const std::string indent(2 * depth, ' ');
    if (!body.yields.empty()) text_ += fmt::format("{}  yield {}\n", indent, list(body.yields));
    text_ += indent + "}";
  }

  const Function& function_;
  std::vector<std::string> names_;
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(Type type) {
  if (type.lanes == 1) return std::string(to_string(type.element));
  return fmt::format("{}x{}", type.element, type.lanes);
}

std::string to_string(const Function& function) {
  return Printer(function).run();
}

}  // namespace frit::impl::lane
