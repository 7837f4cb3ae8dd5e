#include <limits>
#include <numbers>

#include "accuracy/host_functions.hpp"
#include "accuracy/samples.hpp"
#include "math/run_op.hpp"

namespace frit::impl::accuracy {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kTypes{DType::F32, DType::F64};

long double exact_result(Op op, const Scalars& row) {
  return host_function<long double>(op)(row.front().to_double(), row.back().to_double());
}

auto rounded_reference(Op op) {
  return [op](const Scalars& row) {
    return Scalar::from_double(row[0].type(), static_cast<double>(exact_result(op, row)));
  };
}

Scalars edge_values(DType type) {
  std::vector<double> values{0, 0.5, 1, 2, 3, 1e4, 1e30, kInfinity, kNan};
  values.push_back(Scalar::from_bits(type, 1).to_double());
  values.push_back(Scalar::from_bits(type, Scalar::highest(type).bits() - 1).to_double());
  for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  return numbers(type, values);
}

/// The rows where C defines the result: an operand or the result is 0, infinite or NaN.
Rows special_rows(Op op, Rows rows) {
  const auto is_special = [](Scalar x) {
    return x.to_double() == 0 || !std::isfinite(x.to_double());
  };
  std::erase_if(rows, [&](const Scalars& row) {
    return std::ranges::none_of(row, is_special) && !is_special(rounded_reference(op)(row));
  });
  return rows;
}

class Function : public testing::TestWithParam<Op> {};

TEST_P(Function, StaysWithinTheErrorBound) {
  const Op op = GetParam();
  for (const DType type : kTypes) {
    for (const WorstCase& worst : measure(op, type, distinct_targets(), {.samples = 1 << 15})) {
      EXPECT_LE(worst.ulps, op == Op::Rem ? 0 : kErrorBound)
          << fmt::format("{} at {}, {}", type, worst.x, worst.y);
    }
  }
}

TEST_P(Function, GivesTheSpecialValuesOfC) {
  const Op op = GetParam();
  for (const DType type : kTypes) {
    const Rows rows = combinations(std::vector(info(op).arity, edge_values(type)));
    expect_exact(call_on(op, type), special_rows(op, rows), rounded_reference(op));
  }
}

TEST_P(Function, GivesOneLaneWhatItGivesAVector) {
  const Op op = GetParam();
  std::vector<double> x(1000);
  std::vector<double> y(x.size());
  draw_samples<double>(op, 1, x, y);
  const Target& target = host_target();
  for (const DType type : kTypes) {
    Rows rows;
    for (size_t i = 0; i < x.size(); ++i) rows.push_back(numbers(type, {x[i], y[i]}));
    const Scalars alone = run_op(call_on(op, type), rows, target, 1);
    const Scalars together = run_op(call_on(op, type), rows, target, full_lanes(target));
    EXPECT_TRUE(std::ranges::equal(alone, together, same_or_both_nan)) << to_string(type);
  }
}

INSTANTIATE_TEST_SUITE_P(Math, Function, testing::ValuesIn(measurable_ops()),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST(Math, EveryExpandedOpIsMeasured) {
  for (const Op op : all_ops()) {
    if (info(op).form != Form::Expanded) continue;
    EXPECT_NE(host_function<double>(op), nullptr) << to_string(op);
  }
}

TEST(Math, ExpGivesOneLaneWhatItGivesAVectorWhereItUnderflowsAndOverflows) {
  for (const auto& [type, limit] : {std::pair(DType::F32, 110.0), {DType::F64, 760.0}}) {
    Rows rows;
    for (int step = 0; step < 4000; ++step) {
      const double x = limit * (1 - (step / 16000.0));
      rows.push_back(numbers(type, {x}));
      rows.push_back(numbers(type, {-x}));
    }
    const Target& target = host_target();
    const Scalars alone = run_op(call_on(Op::Exp, type), rows, target, 1);
    for (const int lanes : {full_lanes(target) / 2, full_lanes(target)}) {
      EXPECT_TRUE(std::ranges::equal(alone, run_op(call_on(Op::Exp, type), rows, target, lanes),
                                     same_or_both_nan));
    }
  }
}

TEST(Math, PowersOfTwoAreExact) {
  for (const DType type : kTypes) {
    const DTypeInfo& format = info(type);
    Rows exponents;
    Rows powers;
    for (int n = 1 - format.exponent_bias - format.mantissa_bits; n <= format.exponent_bias; ++n) {
      exponents.push_back({Scalar::from_int(type, n)});
      powers.push_back(numbers(type, {std::ldexp(1, n)}));
    }
    expect_exact(call_on(Op::Exp2, type), exponents, rounded_reference(Op::Exp2));
    expect_exact(call_on(Op::Log2, type), powers, rounded_reference(Op::Log2));
  }
}

TEST(Math, Log10OfPowersOfTenIsExact) {
  for (const DType type : kTypes) {
    Rows powers;
    for (int n = 0; n <= (type == DType::F32 ? 10 : 22); ++n) {
      powers.push_back(numbers(type, {std::pow(10, n)}));
    }
    expect_exact(call_on(Op::Log10, type), powers, rounded_reference(Op::Log10));
  }
}

TEST(Math, RepresentablePowersAreExact) {
  for (const DType type : kTypes) {
    Rows rows;
    for (int quarters = -200; quarters <= 200; ++quarters) {
      for (int halves = -8; halves <= 64; ++halves) {
        const Scalars row = numbers(type, {quarters / 4.0, halves / 2.0});
        const bool fits = rounded_reference(Op::Pow)(row).to_double() == exact_result(Op::Pow, row);
        if (fits && halves % 2 == 0) rows.push_back(row);
      }
      rows.push_back(numbers(type, {quarters * quarters / 16.0, 0.5}));
    }
    expect_exact(call_on(Op::Pow, type), rows, rounded_reference(Op::Pow));
  }
}

TEST(Math, ConstantExponentsKeepSpecialValues) {
  const Scalars bases = numbers(DType::F32, {0, -0.0, 4, -4, 0.25, kInfinity, -kInfinity, kNan});
  for (const Scalar exponent : numbers(DType::F32, {0, 1, 2, 3, -1, -2, 0.5, -0.5})) {
    expect_exact_with_constant(Op::Pow, 1, exponent, bases, rounded_reference(Op::Pow));
  }
}

TEST(Math, SaturatingFunctionsReachTheirLimits) {
  for (const DType type : kTypes) {
    for (const Op op : {Op::Tanh, Op::Erf}) {
      const Rows rows = combinations({numbers(type, {25, -25, 1e4, -1e4})});
      expect_exact(call_on(op, type), rows, rounded_reference(op));
    }
  }
}

TEST(Math, ReductionSurvivesTheWorstCancellation) {
  // The f64 that lies closest to a multiple of pi / 2.
  const Scalars row = numbers(DType::F64, {std::ldexp(6381956970095103, 797)});
  for (const Target& target : distinct_targets()) {
    const Scalar cosine = run_op(call_on(Op::Cos, DType::F64), {row}, target, 1)[0];
    EXPECT_DOUBLE_EQ(cosine.to_double(), static_cast<double>(exact_result(Op::Cos, row)));
  }
}

Scalar extremum(Op op, const Scalars& row) {
  const double a = row[0].to_double();
  const double b = row[1].to_double();
  return std::isnan(b) || (op == Op::Min ? b < a : b > a) ? row[1] : row[0];
}

TEST(Math, NanWinsInMinAndMaxAndTiesGiveTheFirst) {
  for (const DType type : {DType::F32, DType::F64, DType::BF16}) {
    const Scalars values = numbers(type, {0, -0.0, 1, -kInfinity, kNan});
    for (const Op op : {Op::Min, Op::Max}) {
      const auto reference = std::bind_front(extremum, op);
      expect_exact(call_on(op, type), combinations({values, values}), reference);
      for (const Scalar constant : values) {
        expect_exact_with_constant(op, 0, constant, values, reference);
        expect_exact_with_constant(op, 1, constant, values, reference);
      }
    }
  }
}

TEST(Math, ReluIsOneInstruction) {
  OpCall relu = call_on(Op::Max, DType::F32);
  relu.operands[1].constant = Scalar::from_int(DType::F32, 0);
  EXPECT_EQ(instruction_count(relu), 1);
}

}  // namespace
}  // namespace frit::impl::accuracy
