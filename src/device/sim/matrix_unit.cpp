#include "device/sim/matrix_unit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "scalar/scalar.hpp"
#include "support/error.hpp"

namespace frit::impl::sim {
namespace {

constexpr int kMostFactorElements = 16 * 32;

// The PTX ISA, "Matrix Fragments for mma.m16n8k16" and the like. A group of four lanes has a row,
// and each of them a register's worth of it. Further registers go eight rows down, if the matrix
// has 16, and then along k.
Place mma_factor(int rows, DType type, int lane, int element) {
  const int packed = std::max(32 / bit_width(type), 1);
  const int word = element / packed;
  const int row_blocks = rows / 8;
  return {(lane / 4) + (8 * (word % row_blocks)),
          (packed * ((lane % 4) + (4 * (word / row_blocks)))) + (element % packed)};
}

// AMD's ISA manuals and its matrix instruction calculator. Sixteen lanes have a row each, and
// further lanes are further along k.
Place amd_factor(const MatrixInstruction& instruction, int lane, int element) {
  const int row = lane % 16;
  const int group = lane / 16;
  if (instruction.family == MatrixFamily::ReplicatedWmma) return {row, element};
  // RDNA 4's halves take turns every 64 bits.
  const int run = instruction.family == MatrixFamily::Wmma ? 64 / bit_width(instruction.a)
                                                           : instruction.a_elements();
  return {row, (run * (group + (2 * (element / run)))) + (element % run)};
}

Place sum_place(const MatrixInstruction& instruction, int lane, int element) {
  const int column = lane % 16;
  const int group = lane / 16;
  switch (instruction.family) {
    case MatrixFamily::MmaSync:
      return {(lane / 4) + (8 * (element / 2)), (2 * (lane % 4)) + (element % 2)};
    case MatrixFamily::Mfma:
      if (instruction.sum == DType::F64) return {group + (4 * element), column};
      return {(4 * group) + element, column};
    case MatrixFamily::ReplicatedWmma: return {group + (2 * element), column};
    case MatrixFamily::Wmma: return {(8 * group) + element, column};
  }
  internal_error("a matrix instruction has no family");
}

template <class T>
T element_of(const Registers& registers, int position) {
  T value{};
  std::memcpy(&value, registers.data() + (position * sizeof(T)), sizeof(T));
  return value;
}

float as_tf32(uint32_t bits) {
  constexpr uint32_t kIgnored = (1 << 13) - 1;
  return std::bit_cast<float>(bits & ~kIgnored);
}

void check_halves(Wave wave, const MatrixInstruction& instruction) {
  const size_t bytes = byte_size(instruction.a, instruction.a_elements());
  for (size_t lane = 0; lane < wave.size() / 2; ++lane) {
    const ThreadState& low = *wave[lane];
    const ThreadState& high = *wave[lane + (wave.size() / 2)];
    const bool same_a = std::memcmp(low.a.data(), high.a.data(), bytes) == 0;
    const bool same_b = std::memcmp(low.b.data(), high.b.data(), bytes) == 0;
    require(same_a && same_b, Status::RuntimeError,
            "threads {} and {} must hold the same part of factor {}, but differ", low.thread_index,
            high.thread_index, same_a ? 'B' : 'A');
  }
}

/// For factors narrower than f64, whose products are exact.
double exact_sum(double total, const double* a, const double* b, int count) {
  for (int k = 0; k < count; k += 4) {
    total +=
        ((a[k] * b[k]) + (a[k + 1] * b[k + 1])) + ((a[k + 2] * b[k + 2]) + (a[k + 3] * b[k + 3]));
  }
  return total;
}

float add_products(float sum, const double* a, const double* b,
                   const MatrixInstruction& instruction) {
  const double total = exact_sum(sum, a, b, instruction.k);
  const auto nearest = static_cast<float>(total);
  // NVIDIA's units truncate. See Fasi et al., "Numerical behavior of NVIDIA tensor cores".
  const bool is_too_large = instruction.family == MatrixFamily::MmaSync && std::isfinite(nearest) &&
                            std::abs(nearest) > std::abs(total);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - (is_too_large ? 1 : 0));
}

double add_products(double sum, const double* a, const double* b,
                    const MatrixInstruction& instruction) {
  for (int k = 0; k < instruction.k; ++k) sum = std::fma(a[k], b[k], sum);
  return sum;
}

/// It wraps.
int32_t add_products(int32_t sum, const double* a, const double* b,
                     const MatrixInstruction& instruction) {
  return static_cast<int32_t>(static_cast<int64_t>(exact_sum(sum, a, b, instruction.k)));
}

}  // namespace

// The PTX ISA, "Warp-level matrix load instruction". Four lanes get a row, two elements each.
void distribute_matrices(std::span<const std::byte* const> rows, bool transposes, Wave wave) {
  constexpr int kElementBytes = 2;
  for (size_t lane = 0; lane < wave.size(); ++lane) {
    std::byte* next = wave[lane]->result.data();
    for (size_t first_row = 0; first_row < rows.size(); first_row += kMatrixRows) {
      for (size_t half = 0; half < 2; ++half, next += kElementBytes) {
        size_t row = lane / 4;
        size_t column = (2 * (lane % 4)) + half;
        if (transposes) std::swap(row, column);
        std::memcpy(next, rows[first_row + row] + (column * kElementBytes), kElementBytes);
      }
    }
  }
}

MatrixUnit::MatrixUnit(const MatrixInstruction& instruction)
    : instruction_(instruction),
      a_(describe(instruction.a, instruction.a_elements(), /*is_a=*/true)),
      b_(describe(instruction.b, instruction.b_elements(), /*is_a=*/false)) {
  for (int lane = 0; lane < instruction.wave_size(); ++lane) {
    for (int element = 0; element < instruction.sum_elements(); ++element) {
      sums_.push_back(sum_place(instruction, lane, element));
    }
  }
}

MatrixUnit::Factor MatrixUnit::describe(DType type, int elements, bool is_a) const {
  const int rows = is_a ? instruction_.m : instruction_.n;
  const bool is_mma = instruction_.family == MatrixFamily::MmaSync;
  invariant(rows * instruction_.k <= kMostFactorElements && (is_mma || rows == 16),
            "the simulator lacks a matrix instruction");
  Factor factor{.bytes = static_cast<int>(byte_size(type)), .elements = elements};
  for (int lane = 0; lane < instruction_.wave_size(); ++lane) {
    for (int element = 0; element < elements; ++element) {
      const Place place =
          is_mma ? mma_factor(rows, type, lane, element) : amd_factor(instruction_, lane, element);
      factor.positions.push_back((place.row * instruction_.k) + place.column);
    }
  }
  if (factor.bytes > 2) return factor;
  for (uint64_t bits = 0; bits >> bit_width(type) == 0; ++bits) {
    factor.values.push_back(static_cast<float>(Scalar::from_bits(type, bits).to_double()));
  }
  return factor;
}

void MatrixUnit::decode(const Factor& factor, Wave wave, Registers ThreadState::* part,
                        double* matrix) {
  const int* position = factor.positions.data();
  for (const ThreadState* lane : wave) {
    const Registers& registers = lane->*part;
    for (int element = 0; element < factor.elements; ++element) {
      double& value = matrix[*position++];
      switch (factor.bytes) {
        case 1: value = factor.values[element_of<uint8_t>(registers, element)]; break;
        case 2: value = factor.values[element_of<uint16_t>(registers, element)]; break;
        case 4: value = as_tf32(element_of<uint32_t>(registers, element)); break;
        default: value = element_of<double>(registers, element);
      }
    }
  }
}

template <class Sum>
void MatrixUnit::accumulate(const double* a, const double* b, Wave wave) const {
  const int k = instruction_.k;
  const int elements = instruction_.sum_elements();
  const Place* place = sums_.data();
  for (ThreadState* lane : wave) {
    for (int element = 0; element < elements; ++element, ++place) {
      const Sum sum = add_products(element_of<Sum>(lane->result, element), a + (place->row * k),
                                   b + (place->column * k), instruction_);
      std::memcpy(lane->result.data() + (element * sizeof(Sum)), &sum, sizeof(Sum));
    }
  }
}

void MatrixUnit::multiply(Wave wave) const {
  if (instruction_.family == MatrixFamily::ReplicatedWmma) check_halves(wave, instruction_);
  std::array<double, kMostFactorElements> a;
  std::array<double, kMostFactorElements> b;
  decode(a_, wave, &ThreadState::a, a.data());
  decode(b_, wave, &ThreadState::b, b.data());
  switch (instruction_.sum) {
    case DType::I32: accumulate<int32_t>(a.data(), b.data(), wave); break;
    case DType::F32: accumulate<float>(a.data(), b.data(), wave); break;
    case DType::F64: accumulate<double>(a.data(), b.data(), wave); break;
    default: internal_error("the simulator lacks a matrix instruction");
  }
}

}  // namespace frit::impl::sim
