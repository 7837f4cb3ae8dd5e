#include "math/run_op.hpp"

namespace frit::impl::accuracy {
namespace {

Scalars every_pattern(DType type) {
  Scalars values;
  for (uint64_t bits = 0; bits < uint64_t{1} << bit_width(type); ++bits) {
    values.push_back(Scalar::from_bits(type, bits));
  }
  return values;
}

/// Each power of two and its neighbours, with both signs. They lie at the limits of all types.
Scalars values_to_convert(DType type) {
  if (bit_width(type) == 8) return every_pattern(type);
  std::vector<double> centres{0, 0.5, 2.5, 448, 464, 65504, 65520, HUGE_VAL, NAN};
  for (int exponent = -160; exponent <= 130; ++exponent) centres.push_back(std::ldexp(1, exponent));
  Scalars values;
  for (const double centre : centres) {
    for (const Scalar signed_centre : numbers(type, {centre, -centre})) {
      for (const int step : {-1, 0, 1}) {
        values.push_back(Scalar::from_bits(type, signed_centre.bits() + step));
      }
    }
  }
  return values;
}

void expect_casts(const Scalars& values, DType to) {
  expect_exact({Op::Cast, {{values[0].type()}}, to}, combinations({values}),
               [&](const Scalars& row) { return row[0].cast(to); });
}

TEST(Conversions, EveryPairOfTypesAgreesWithScalarCast) {
  for (const DType from : all_dtypes()) {
    if (!is_kernel_type(from)) continue;
    const Scalars values = values_to_convert(from);
    for (const DType to : all_dtypes()) {
      if (is_kernel_type(to)) expect_casts(values, to);
    }
  }
}

TEST(Conversions, EverySixteenBitPatternConverts) {
  for (const DType from : {DType::F16, DType::BF16, DType::I16, DType::U16}) {
    const Scalars values = every_pattern(from);
    for (const DType to : {DType::F32, DType::F16, DType::BF16}) expect_casts(values, to);
  }
}

TEST(Conversions, NarrowingRoundsEveryTieToEven) {
  for (const DType to : all_dtypes()) {
    if (!is_narrow_float(to) || !is_kernel_type(to)) continue;
    Scalars around_ties;
    for (const Scalar below : every_pattern(to)) {
      const double above = Scalar::from_bits(to, below.bits() + 1).to_double();
      const Scalar tie = Scalar::from_double(DType::F32, (below.to_double() + above) / 2);
      for (const int step : {-1, 0, 1}) {
        around_ties.push_back(Scalar::from_bits(DType::F32, tie.bits() + step));
      }
    }
    expect_casts(around_ties, to);
  }
}

// In f32 these numbers would be ties, and round to the even neighbour.
TEST(Conversions, AnF64BesideATieRoundsOnce) {
  for (const auto& [to, step] :
       {std::pair{DType::F16, 0x1p-10}, {DType::BF16, 0x1p-7}, {DType::F8E4M3Fn, 0x1p-3}}) {
    const Scalars values =
        numbers(DType::F64, {1 + (step / 2) + 0x1p-40, -1 - (step * 1.5) + 0x1p-40});
    EXPECT_EQ(values[0].cast(to).to_double(), 1 + step);
    EXPECT_EQ(values[1].cast(to).to_double(), -1 - step);
    expect_casts(values, to);
  }
}

TEST(Conversions, NarrowArithmeticIsThatOfF32Rounded) {
  for (const DType type : {DType::F16, DType::BF16}) {
    const Scalars values = numbers(type, {0, -0.0, 1e-7, 0.3, -1, 2.5, -777, 6e4, HUGE_VAL, NAN});
    for (const Op op : all_ops()) {
      if (info(op).operands == Operands::Any || !accepts(info(op).operands, type)) continue;
      if (info(op).form == Form::Legalized) continue;
      const Rows rows = combinations(std::vector(info(op).arity, values));
      Rows widened = rows;
      for (Scalars& row : widened) {
        for (Scalar& value : row) value = value.cast(DType::F32);
      }
      const Target& target = host_target();
      const OpCall call = call_on(op, type);
      Scalars expected = run_op(call_on(op, DType::F32), widened, target, full_lanes(target));
      for (Scalar& value : expected) value = value.cast(call.result);
      const Scalars results = run_op(call, rows, target, full_lanes(target));
      EXPECT_TRUE(std::ranges::equal(results, expected, same_or_both_nan))
          << fmt::format("{} of {}", op, type);
    }
  }
}

}  // namespace
}  // namespace frit::impl::accuracy
