#include "scalar/modes.hpp"

#include <array>
#include <optional>
#include <vector>

#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

struct FormatRow {
  std::string_view name;
  int exponent_bits;
  int mantissa_bits;
};

struct FpmathRow {
  std::string_view name;
  /// A format is permitted if it has at least these bits.
  int exponent_bits;
  int mantissa_bits;
};

struct AccumulationRow {
  std::string_view name;
  std::optional<DType> demanded;
};

// Each table is in the order of its enum.
constexpr std::array<FormatRow, 3> kFormats{{{"bf16", 8, 7}, {"f16", 5, 10}, {"tf32", 8, 10}}};
constexpr std::array<FpmathRow, 5> kFpmathModes{
    {{"strict", 8, 23}, {"bf16", 8, 7}, {"f16", 5, 10}, {"any", 0, 0}, {"tf32", 8, 10}}};
constexpr std::array<AccumulationRow, 6> kAccumulationModes{{{"strict", {}},
                                                             {"relaxed", {}},
                                                             {"any", {}},
                                                             {"s32", DType::I32},
                                                             {"f32", DType::F32},
                                                             {"f16", DType::F16}}};

const FormatRow& row(NarrowFormat format) {
  return kFormats.at(static_cast<size_t>(format));
}

const FpmathRow& row(FpmathMode mode) {
  return kFpmathModes.at(static_cast<size_t>(mode));
}

const AccumulationRow& row(AccumulationMode mode) {
  return kAccumulationModes.at(static_cast<size_t>(mode));
}

template <class Enum, size_t Count>
constexpr std::array<Enum, Count> kEnumerators = [] {
  std::array<Enum, Count> all{};
  for (size_t number = 0; number < Count; ++number) all[number] = static_cast<Enum>(number);
  return all;
}();

template <class Mode>
Mode parse_mode(std::string_view what, std::span<const Mode> modes, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Mode mode : modes) names.push_back(to_string(mode));
  return modes[position_of_name(name, names, what)];
}

DType strict_accumulator(const Summation& summation) {
  const auto [kind, source, destination, op] = summation;
  if (is_float(source)) {
    return source == DType::F64 || destination == DType::F64 ? DType::F64 : DType::F32;
  }
  if (kind == Summation::Kind::Contraction && bit_width(source) <= 8) return DType::I32;
  return is_integer(destination) && !is_signed_integer(destination) ? DType::U64 : DType::I64;
}

/// Whether every value of `narrow` is one of `wide`.
bool holds(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (is_float(wide) != is_float(narrow) || bit_width(wide) <= bit_width(narrow)) return false;
  if (!is_float(wide)) return is_signed_integer(wide) || !is_signed_integer(narrow);
  return info(wide).mantissa_bits >= info(narrow).mantissa_bits &&
         info(wide).exponent_bias >= info(narrow).exponent_bias;
}

}  // namespace

std::span<const FpmathMode> all_fpmath_modes() {
  return kEnumerators<FpmathMode, kFpmathModes.size()>;
}

std::span<const AccumulationMode> all_accumulation_modes() {
  return kEnumerators<AccumulationMode, kAccumulationModes.size()>;
}

std::span<const NarrowFormat> all_narrow_formats() {
  return kEnumerators<NarrowFormat, kFormats.size()>;
}

std::string_view to_string(FpmathMode mode) {
  return row(mode).name;
}

std::string_view to_string(AccumulationMode mode) {
  return row(mode).name;
}

std::string_view to_string(NarrowFormat format) {
  return row(format).name;
}

FpmathMode parse_fpmath_mode(std::string_view name) {
  return parse_mode("fpmath mode", all_fpmath_modes(), name);
}

AccumulationMode parse_accumulation_mode(std::string_view name) {
  return parse_mode("accumulation mode", all_accumulation_modes(), name);
}

bool permits_narrowing(FpmathMode mode, NarrowFormat format) {
  return row(format).exponent_bits >= row(mode).exponent_bits &&
         row(format).mantissa_bits >= row(mode).mantissa_bits;
}

DType accumulator_type(AccumulationMode mode, const Summation& summation) {
  const std::optional<DType> demanded = row(mode).demanded;
  if (!demanded) return strict_accumulator(summation);
  require(is_float(*demanded) == is_float(summation.source), Status::InvalidDataType,
          "{}: the accumulation mode {} cannot sum {}: it only serves {}", summation.op, mode,
          summation.source, is_float(*demanded) ? "floats" : "integers");
  return *demanded;
}

bool permits_accumulator(AccumulationMode mode, const Summation& summation, DType candidate) {
  if (candidate == accumulator_type(mode, summation)) return true;
  if (mode != AccumulationMode::Any || !has_arithmetic(candidate)) return false;
  return is_float(candidate) == is_float(summation.source) &&
         (holds(candidate, summation.source) || holds(candidate, summation.destination));
}

bool names_accumulator(AccumulationMode mode) {
  return row(mode).demanded.has_value();
}

}  // namespace frit::impl
