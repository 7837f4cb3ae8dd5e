#include <algorithm>

#include "kernel/lane.hpp"
#include "support/error.hpp"

namespace frit::impl::lane {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), visible_(function.values.size()) {}

  void verify_block(const Block& block) {
    for (const ValueId argument : block.arguments) visible_[argument] = true;
    for (const ValueId id : block.instructions) {
      const Instruction& instruction = function_.values[id];
      check_visible(instruction.operands);
      verify_instruction(instruction);
      visible_[id] = true;
    }
    check_visible(block.yields);
    for (const ValueId argument : block.arguments) visible_[argument] = false;
    for (const ValueId id : block.instructions) visible_[id] = false;
  }

 private:
  [[nodiscard]] Type type_of(ValueId id) const { return function_.values[id].type; }

  void check_visible(const std::vector<ValueId>& ids) const {
    invariant(std::ranges::all_of(ids, [&](ValueId id) { return visible_[id]; }),
              "a lane value is used where it is not defined");
  }

  void verify_instruction(const Instruction& instruction) {
    const std::vector<ValueId>& operands = instruction.operands;
    switch (instruction.opcode) {
      case Opcode::Map: verify_map(instruction); break;
      case Opcode::Load: verify_access(instruction, instruction.type, 2); break;
      case Opcode::Store:
      case Opcode::Atomic:
      case Opcode::StreamStore: verify_access(instruction, type_of(operands.at(2)), 3); break;
      case Opcode::Shuffle: verify_shuffle(instruction); break;
      case Opcode::DotWords:
      case Opcode::DotSquares: verify_dot(instruction); break;
      case Opcode::MatrixProduct: verify_product(instruction); break;
      case Opcode::Loop:
        invariant(type_of(operands.at(0)) == type_of(operands.at(1)),
                  "a loop's bounds differ in type");
        verify_body(instruction, 3);
        break;
      case Opcode::If:
        invariant(type_of(operands.at(0)) == Type{DType::Bool}, "a condition is not one bool");
        verify_body(instruction, 1);
        break;
      default: break;
    }
  }

  void verify_map(const Instruction& map) const {
    invariant(info(map.op).form == Form::Native, "an op was not expanded");
    for (const ValueId operand : map.operands) {
      invariant(type_of(operand).lanes == map.type.lanes, "the operands of an op differ in length");
    }
    const DType operand = type_of(map.operands.back()).element;
    invariant(map.op != Op::Rem || !is_float(operand), "floats have no native remainder");
    if (map.op == Op::Cast && (is_narrow_float(operand) || is_narrow_float(map.type.element))) {
      const DType narrow = operand == DType::F32 ? map.type.element : operand;
      const DType wide = operand == DType::F32 ? operand : map.type.element;
      invariant(wide == DType::F32 && (narrow == DType::F16 || narrow == DType::BF16),
                "a cast was not expanded");
    } else if (info(map.op).operands != Operands::Any) {
      invariant(!is_narrow_float(operand), "arithmetic on a narrow float was not widened");
    }
  }

  void verify_access(const Instruction& access, Type moved, size_t mask_position) const {
    const Instruction& base = function_.values[access.operands.at(0)];
    invariant(is_base(base.opcode) && base.type.element == moved.element,
              "an access has a bad base");
    const Type offset = type_of(access.operands.at(1));
    invariant(is_integer(offset.element) && (offset.lanes == 1 || offset.lanes == moved.lanes),
              "an access has a bad offset");
    const bool is_masked = access.operands.size() > mask_position;
    const bool is_plain = offset.lanes == 1 && !is_masked;
    invariant(!function_.gpu || (is_plain && byte_size(moved.element, moved.lanes) <= 16),
              "an access is not one that a GPU has");
    if (is_masked) {
      invariant(type_of(access.operands[mask_position]) == Type{DType::Bool, moved.lanes},
                "an access has a bad mask");
    }
  }

  void verify_shuffle(const Instruction& shuffle) const {
    const Type source = type_of(shuffle.operands.at(0));
    invariant(source.lanes > 1 && source == type_of(shuffle.operands.at(1)),
              "a shuffle needs two vectors of one type");
    const auto exists = [&](int64_t lane) { return lane >= 0 && lane < int64_t{2} * source.lanes; };
    invariant(std::ranges::all_of(shuffle.data, exists),
              "a shuffle names a lane that is not there");
  }

  void verify_dot(const Instruction& dot) const {
    const Type words{DType::U32, dot.type.lanes};
    invariant(dot.type.element == word_factors_of(dot).sum() &&
                  type_of(dot.operands.at(1)) == words && type_of(dot.operands.at(2)) == words,
              "a dot of words has the wrong types");
  }

  void verify_product(const Instruction& product) const {
    const MatrixInstruction instruction = matrix_instruction_of(product);
    const auto packed = [](DType element, int count) {
      const DType word = element == DType::F64 ? element : DType::U32;
      return Type{word, count * bit_width(element) / bit_width(word)};
    };
    const std::vector<ValueId>& operands = product.operands;
    invariant(type_of(operands.at(0)) == Type{instruction.sum, instruction.sum_elements()} &&
                  type_of(operands.at(1)) == packed(instruction.a, instruction.a_elements()) &&
                  type_of(operands.at(2)) == packed(instruction.b, instruction.b_elements()),
              "a matrix product has the wrong fragments");
  }

  void verify_body(const Instruction& owner, size_t first_carried) {
    const Block& body = function_.blocks[owner.body];
    const auto type = [&](ValueId id) { return type_of(id); };
    invariant(std::ranges::equal(std::span(owner.operands).subspan(first_carried), body.yields, {},
                                 type, type),
              "a block yields the wrong types");
    verify_block(body);
  }

  const Function& function_;
  std::vector<bool> visible_;
};

}  // namespace

void verify(const Function& function) {
  Verifier(function).verify_block(function.blocks.front());
}

}  // namespace frit::impl::lane
