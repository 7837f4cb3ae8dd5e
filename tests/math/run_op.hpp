// Runs one op over columns of scalars, on every kind of machine code that this host can execute.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#include "accuracy/measure.hpp"
#include "accuracy/op_kernel.hpp"

namespace frit::impl::accuracy {

using Scalars = std::vector<Scalar>;
/// The operands of one element each.
using Rows = std::vector<Scalars>;

inline OpCall call_on(Op op, DType type) {
  const std::vector<DType> types(info(op).arity, type);
  return {op, std::vector<Operand>(types.size(), {type}), result_type(op, types, type)};
}

inline Scalars numbers(DType type, const std::vector<double>& values) {
  Scalars scalars;
  for (const double value : values) scalars.push_back(Scalar::from_double(type, value));
  return scalars;
}

/// Every choice of one value from each column.
inline Rows combinations(const std::vector<Scalars>& columns) {
  Rows rows{{}};
  for (const Scalars& column : columns) {
    Rows longer;
    for (const Scalars& row : rows) {
      for (const Scalar value : column) longer.emplace_back(row).push_back(value);
    }
    rows = std::move(longer);
  }
  return rows;
}

inline Scalars run_op(const OpCall& call, const Rows& rows, const Target& target, int lanes) {
  const size_t padded = (rows.size() + lanes - 1) / lanes * lanes;
  std::vector<std::vector<uint64_t>> arrays(call.operands.size() + 1,
                                            std::vector<uint64_t>(padded));
  std::vector<void*> buffers;
  for (auto& array : arrays) buffers.push_back(array.data());
  for (size_t column = 0; column < call.operands.size(); ++column) {
    const size_t bytes = byte_size(call.operands[column].type);
    for (size_t row = 0; row < rows.size(); ++row) {
      const uint64_t bits = rows[row][column].bits();
      std::memcpy(static_cast<char*>(buffers[column]) + (row * bytes), &bits, bytes);
    }
  }
  OpKernel(call, target, lanes).run(buffers, static_cast<int64_t>(padded));

  const size_t bytes = byte_size(call.result);
  Scalars results;
  for (size_t row = 0; row < rows.size(); ++row) {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<char*>(buffers.back()) + (row * bytes), bytes);
    results.push_back(Scalar::from_bits(call.result, bits));
  }
  return results;
}

inline bool same_or_both_nan(Scalar a, Scalar b) {
  return a == b || (std::isnan(a.to_double()) && std::isnan(b.to_double()));
}

/// Expects the very bits that `reference` gives for each row, with and without FMA.
inline void expect_exact(const OpCall& call, const Rows& rows,
                         const std::function<Scalar(const Scalars&)>& reference) {
  ASSERT_FALSE(rows.empty());
  Scalars expected;
  for (const Scalars& row : rows) expected.push_back(reference(row));
  for (const Target& target : distinct_targets()) {
    const Scalars results = run_op(call, rows, target, full_lanes(target));
    for (size_t row = 0; row < rows.size(); ++row) {
      if (same_or_both_nan(results[row], expected[row])) continue;
      FAIL() << fmt::format("{}({}) from {} to {} on {} is {}, not {}", call.op, join(rows[row]),
                            call.operands.back().type, call.result, target.name, results[row],
                            expected[row]);
    }
  }
}

/// `expect_exact` for a binary op whose operand at `position` is known when compiling.
inline void expect_exact_with_constant(Op op, size_t position, Scalar constant,
                                       const Scalars& others,
                                       const std::function<Scalar(const Scalars&)>& reference) {
  OpCall call = call_on(op, constant.type());
  call.operands[position].constant = constant;
  std::vector<Scalars> columns(2, others);
  columns[position] = {constant};
  expect_exact(call, combinations(columns), reference);
}

/// How many vector instructions compute `call`.
inline int64_t instruction_count(const OpCall& call) {
  const lane::Function function = build_function(call, find_target("avx512"), 16);
  return std::ranges::count_if(function.values, [](const lane::Instruction& instruction) {
    return instruction.opcode == lane::Opcode::Map && instruction.op != Op::Bitcast &&
           instruction.type.lanes > 1;
  });
}

}  // namespace frit::impl::accuracy
