// The instructions that a warp performs together. The layouts are those of NVIDIA's manual, in
// which each four lanes are a group.
#include <array>
#include <cstring>

#include "helpers/ptx/arithmetic.hpp"
#include "helpers/ptx/block.hpp"

namespace frit::impl::testing::ptx {
namespace {

void shuffle_butterfly(const Statement& statement, std::span<Thread> warp) {
  const auto slot = [&](int operand) { return statement.operands[operand].slots[0]; };
  std::array<uint64_t, 32> values{};
  for (size_t lane = 0; lane < 32; ++lane) values[lane] = warp[lane].slots[slot(1)];
  for (size_t lane = 0; lane < 32; ++lane) {
    warp[lane].slots[slot(0)] = values[(lane ^ warp[lane].slots[slot(2)]) & 31];
  }
}

/// Each eight lanes point to the rows of one matrix, and a group gets one row of each.
void load_matrices(const Statement& statement, std::span<Thread> warp) {
  const std::vector<int>& results = statement.operands[0].slots;
  std::array<std::array<uint16_t, 8>, 32> rows{};
  for (size_t row = 0; row < 8 * results.size(); ++row) {
    std::memcpy(rows[row].data(),
                reach(statement, warp[row], statement.operands[1], 16, /*is_shared=*/true), 16);
  }
  const bool transposes = statement.has("trans");
  for (size_t matrix = 0; matrix < results.size(); ++matrix) {
    for (size_t lane = 0; lane < 32; ++lane) {
      const auto element = [&](size_t column) -> uint64_t {
        return transposes ? rows[(8 * matrix) + column][lane / 4]
                          : rows[(8 * matrix) + (lane / 4)][column];
      };
      warp[lane].slots[results[matrix]] =
          element(2 * (lane % 4)) | (element((2 * (lane % 4)) + 1) << 16);
    }
  }
}

/// By row of A or column of B, and then by depth.
using Factor = std::array<std::array<double, 32>, 16>;

/// The registers of A go down its `halves` of eight rows first, and then along the depth.
Factor gather_factor(const Operand& operand, const std::string& type_name, size_t halves,
                     std::span<Thread> warp) {
  const DType type = type_named(type_name).value();
  const size_t width = 8 * byte_size(type);
  const size_t packed = std::max<size_t>(32 / width, 1);
  const uint64_t read_bits = type_name == "tf32" ? ~uint64_t{0x1fff} : ~uint64_t{0};
  Factor factor{};
  for (size_t lane = 0; lane < 32; ++lane) {
    for (size_t element = 0; element < packed * operand.slots.size(); ++element) {
      const size_t word = element / packed;
      const uint64_t bits = warp[lane].slots[operand.slots[word]] >> (width * (element % packed));
      const size_t depth = (packed * ((4 * (word / halves)) + (lane % 4))) + (element % packed);
      factor[(lane / 4) + (8 * (word % halves))][depth] = as_number(type, bits & read_bits);
    }
  }
  return factor;
}

void multiply_matrices(const Statement& statement, std::span<Thread> warp) {
  const auto types = std::span(statement.words).last(4);  // Of D, A, B and C.
  const DType sum_type = type_named(types[0]).value();
  const std::vector<int>& results = statement.operands[0].slots;
  const Factor a = gather_factor(statement.operands[1], types[1], results.size() / 2, warp);
  const Factor b = gather_factor(statement.operands[2], types[2], 1, warp);
  for (size_t lane = 0; lane < 32; ++lane) {
    Slots& slots = warp[lane].slots;
    for (size_t word = 0; word < results.size(); ++word) {
      const double* row = a[(lane / 4) + (8 * (word / 2))].data();
      const double* column = b[(2 * (lane % 4)) + (word % 2)].data();
      double sum = as_number(sum_type, slots[statement.operands[3].slots[word]]);
      for (size_t depth = 0; depth < 32; ++depth) sum += row[depth] * column[depth];
      slots[results[word]] =
          is_float(sum_type) ? bits_of(sum_type, sum) : static_cast<int64_t>(sum);
    }
  }
}

}  // namespace

Action warp_action_of(const Statement& statement) {
  const std::string& name = statement.words[0];
  if (statement.guard >= 0 || (name == "shfl" && !statement.has("bfly")))
    statement.reject("it is unknown");
  auto* perform = name == "shfl" ? shuffle_butterfly : load_matrices;
  if (name == "mma") perform = multiply_matrices;
  return {.as_warp = [&statement, perform](std::span<Thread> warp) { perform(statement, warp); }};
}

}  // namespace frit::impl::testing::ptx
