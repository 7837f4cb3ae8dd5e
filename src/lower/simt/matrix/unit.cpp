#include "lower/simt/matrix/unit.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

bool is_element_bit(char bit) {
  return bit >= 'a';
}

/// Hands out the bits of an element's number, from the least up.
class ElementBits {
 public:
  /// The bits that tell `count` more elements apart.
  Bits take(int count) {
    Bits bits;
    for (; count > 1; count /= 2) bits.push_back(next_++);
    return bits;
  }

 private:
  char next_ = 'a';
};

/// Four neighbouring lanes hold a word each of a row. Further words go 8 rows down, then deeper.
Layout mma_sync_factor(int outer, int depth, DType type) {
  const int per_word = std::max(32 / bit_width(type), 1);
  ElementBits element;
  const Bits word = element.take(per_word);
  const Bits major = "234" + element.take(outer / 8);
  return {major, word + "01" + element.take(depth / per_word / 4)};
}

void set_mma_sync_layouts(const MatrixInstruction& instruction, Unit& unit) {
  unit.factors = {mma_sync_factor(instruction.m, instruction.k, instruction.a),
                  mma_sync_factor(instruction.n, instruction.k, instruction.b)};
  unit.sums = {instruction.m == 16 ? "234b" : "234", "a01"};
}

/// AMD's lanes hold parts of columns of the result. Swapped, they hold parts of rows, as a softmax
/// and a following product need them.
void set_amd_layouts(const MatrixInstruction& instruction, const Bits& deep_lanes, Bits columns,
                     Unit& unit) {
  unit.is_swapped = true;
  unit.types = {instruction.b, instruction.a};
  const Layout factor{"0123", ElementBits().take(instruction.a_elements()) + deep_lanes};
  unit.factors = {factor, factor};
  unit.sums = {"0123", std::move(columns)};
}

Value multiply_elements(const Unit& unit, Value total, Value left, Value right) {
  lane::Builder& builder = *total.builder;
  Values sums;
  for (int element = 0; element < total.lanes(); ++element) {
    sums.push_back(add_product(builder.element(left, element_part(unit.sums.major, element)),
                               builder.element(right, element_part(unit.sums.minor, element)),
                               builder.element(total, element)));
  }
  return builder.vector(sums);
}

}  // namespace

Value add_elements(Value first, Value second) {
  lane::Builder& builder = *first.builder;
  Values sums;
  for (int element = 0; element < first.lanes(); ++element) {
    sums.push_back(builder.element(first, element) + builder.element(second, element));
  }
  return builder.vector(sums);
}

int element_part(const Bits& bits, int element) {
  int part = 0;
  for (int place = 0; const char bit : bits) {
    if (is_element_bit(bit)) part |= ((element >> (bit - 'a')) & 1) << place;
    ++place;
  }
  return part;
}

int lane_mask(const Bits& bits) {
  int mask = 0;
  for (const char bit : bits) {
    if (!is_element_bit(bit)) mask |= 1 << (bit - '0');
  }
  return mask;
}

int Layout::elements() const {
  return 1 << std::ranges::count_if(major + minor, is_element_bit);
}

Value Unit::pack(const Values& elements) const {
  lane::Builder& builder = *elements.front().builder;
  const Value vector = builder.vector(elements);
  return instruction && vector.element() != DType::F64 ? builder.repack(vector, DType::U32)
                                                       : vector;
}

Value Unit::multiply(Value total, Value left, Value right) const {
  if (!instruction) return multiply_elements(*this, total, left, right);
  lane::Builder& builder = *total.builder;
  if (is_swapped) std::swap(left, right);
  if (!is_fp8(instruction->a)) return builder.matrix_product(*instruction, total, left, right);
  // Some units keep only about 14 bits of a sum of fp8 products, so it is added up outside.
  const Value zeros = builder.splat(like(total, 0), total.lanes());
  return add_elements(total, builder.matrix_product(*instruction, zeros, left, right));
}

Unit unit_of(const MatrixInstruction& instruction) {
  Unit unit{
      .instruction = instruction, .types = {instruction.a, instruction.b}, .sum = instruction.sum};
  switch (instruction.family) {
    case MatrixFamily::MmaSync: set_mma_sync_layouts(instruction, unit); break;
    case MatrixFamily::Mfma:
      set_amd_layouts(instruction, "45", instruction.sum == DType::F64 ? "45ab" : "ab45", unit);
      break;
    case MatrixFamily::ReplicatedWmma: set_amd_layouts(instruction, "", "4abc", unit); break;
    case MatrixFamily::Wmma: set_amd_layouts(instruction, "4", "abc4", unit); break;
  }
  return unit;
}

Unit multiply_add_unit(DType type, int wave_size) {
  // A lane has 4 by 4 sums. Eight neighbouring lanes share their factors as 2 rows by 4 columns.
  const Bits rows = wave_size == 64 ? "ab245" : "ab24";
  return {.types = {type, type},
          .sum = type,
          .factors = {Layout{rows, ""}, Layout{"ab013", ""}},
          .sums = {rows, "cd013"}};
}

std::string to_string(const Unit& unit) {
  return unit.instruction ? to_string(*unit.instruction)
                          : fmt::format("multiply-adds of {}", unit.sum);
}

}  // namespace frit::impl::simt
