#include "math/run_op.hpp"

namespace frit::impl::accuracy {
namespace {

/// Holds every value of every integer type, so nothing overflows or traps in it.
using Wide = __int128_t;

constexpr std::array kOps{Op::Div, Op::Rem, Op::Shl, Op::Shr, Op::Pow};

Wide widen(Scalar x) {
  return is_signed_integer(x.type()) ? Wide{x.to_int()} : Wide{x.bits()};
}

Wide power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const auto root = static_cast<uint64_t>(power(base, exponent / 2));
  return root * root * static_cast<uint64_t>(exponent % 2 == 0 ? 1 : base);
}

Wide evaluate(Op op, Wide a, Wide b, int width) {
  const int count = b < 0 || b >= width ? width : static_cast<int>(b);
  switch (op) {
    case Op::Div: return b == 0 ? 0 : a / b;
    case Op::Rem: return b == 0 ? a : a % b;
    case Op::Shl: return a << count;
    case Op::Shr: return a >> count;
    default: return power(a, b);
  }
}

Scalar reference(Op op, const Scalars& row) {
  const DType type = row[0].type();
  const Wide result = evaluate(op, widen(row[0]), widen(row[1]), bit_width(type));
  return Scalar::from_bits(type, static_cast<uint64_t>(result));
}

Scalars edge_integers(DType type) {
  const int width = bit_width(type);
  Scalars values;
  for (const int64_t value : {0, 1, 2, 3, 7, 16, 100, 12345, width - 1, width, width + 1}) {
    values.push_back(Scalar::from_int(type, value));
    values.push_back(Scalar::from_int(type, -value));
    values.push_back(Scalar::from_bits(type, Scalar::lowest(type).bits() + value));
    values.push_back(Scalar::from_bits(type, Scalar::highest(type).bits() - value));
  }
  return values;
}

TEST(Integers, EveryOperandHasADefinedResult) {
  for (const DType type : all_dtypes()) {
    if (!accepts(Operands::Integer, type)) continue;
    const Rows rows = combinations({edge_integers(type), edge_integers(type)});
    for (const Op op : kOps) {
      expect_exact(call_on(op, type), rows, std::bind_front(reference, op));
      const Scalars scalar_results = run_op(call_on(op, type), rows, host_target(), 1);
      EXPECT_TRUE(std::ranges::equal(scalar_results, rows, {}, {}, std::bind_front(reference, op)))
          << fmt::format("{} of {} in one lane", op, type);
    }
  }
}

TEST(Integers, ConstantOperandsChangeNoResult) {
  for (const DType type : {DType::I8, DType::I32, DType::U64}) {
    for (const Op op : kOps) {
      for (const int64_t value : {0, -1, 7, 64}) {
        expect_exact_with_constant(op, 1, Scalar::from_int(type, value), edge_integers(type),
                                   std::bind_front(reference, op));
      }
      expect_exact_with_constant(op, 0, Scalar::lowest(type), edge_integers(type),
                                 std::bind_front(reference, op));
    }
  }
}

TEST(Integers, SafeConstantsNeedNoGuard) {
  for (const DType type : {DType::I32, DType::U64}) {
    for (const Op op : {Op::Div, Op::Rem, Op::Shl, Op::Shr}) {
      OpCall call = call_on(op, type);
      call.operands[1].constant = Scalar::from_int(type, 7);
      EXPECT_EQ(instruction_count(call), 1) << to_string(op);
    }
  }
}

}  // namespace
}  // namespace frit::impl::accuracy
