// The simulator's matrix instructions against plain matrices.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "device/simulated.hpp"
#include "helpers/random.hpp"

namespace frit::impl::testing {
namespace {

using lane::Builder;
using lane::Value;
using ::testing::HasSubstr;
using enum DType;

/// How far each bit of a lane's number, and then of an element's, moves in a column-major matrix.
/// B is taken as transposed. The simulator has the manuals' formulas; these are the strides that
/// NVIDIA's CuTe and AMD's matrix instruction calculator give.
using BitStrides = std::vector<int>;

struct Fragments {
  BitStrides a;
  BitStrides b;
  BitStrides sum;
};

Fragments mma_fragments(const MatrixInstruction& instruction) {
  const BitStrides tall{32, 64, 1, 2, 4, 16, 8};
  const BitStrides square{16, 32, 1, 2, 4, 8};
  if (instruction.a == F64) return {{8, 16, 1, 2, 4}, {8, 16, 1, 2, 4}, square};
  if (instruction.a == F32) return {{16, 32, 1, 2, 4, 8, 64}, {8, 16, 1, 2, 4, 32}, tall};
  if (instruction.m == 8) return {{32, 64, 1, 2, 4, 8, 16}, {32, 64, 1, 2, 4, 8, 16}, square};
  if (instruction.k == 8) return {tall, square, tall};
  if (instruction.k == 16) return {{32, 64, 1, 2, 4, 16, 8, 128}, {16, 32, 1, 2, 4, 8, 64}, tall};
  return {{64, 128, 1, 2, 4, 16, 32, 8, 256}, {32, 64, 1, 2, 4, 8, 16, 128}, tall};
}

Fragments fragments_of(const MatrixInstruction& instruction) {
  const auto alike = [](const BitStrides& factor, const BitStrides& sum) {
    return Fragments{factor, factor, sum};
  };
  switch (instruction.family) {
    case MatrixFamily::MmaSync: return mma_fragments(instruction);
    case MatrixFamily::Mfma:
      return alike({1, 2, 4, 8, 4 * instruction.k, 8 * instruction.k, 16, 32, 64},
                   instruction.a == F64 ? BitStrides{16, 32, 64, 128, 1, 2, 4, 8}
                                        : BitStrides{16, 32, 64, 128, 4, 8, 1, 2});
    case MatrixFamily::ReplicatedWmma:
      return alike({1, 2, 4, 8, 0, 16, 32, 64, 128}, {16, 32, 64, 128, 1, 2, 4, 8});
    case MatrixFamily::Wmma:
      return alike(bit_width(instruction.a) == 16 ? BitStrides{1, 2, 4, 8, 64, 16, 32, 128}
                                                  : BitStrides{1, 2, 4, 8, 128, 16, 32, 64},
                   {16, 32, 64, 128, 8, 1, 2, 4});
  }
  return {};
}

using Matrix = std::vector<double>;

/// Small whole numbers, whose products are exact in every instruction.
Matrix random_matrix(Random& random, DType type, int count) {
  Matrix matrix(count);
  for (double& value : matrix) {
    const int64_t number = type == U8 ? random.between(120, 135) : random.between(-7, 7);
    value = static_cast<double>(number);
  }
  return matrix;
}

/// The elements of one lane after those of another.
std::vector<std::byte> spread(const Matrix& matrix, DType type, const BitStrides& strides, int wave,
                              int elements) {
  std::vector<std::byte> bytes(byte_size(type, int64_t{wave} * elements));
  for (int slot = 0; slot < wave * elements; ++slot) {
    const int bits = (slot / elements) + (slot % elements * wave);
    int position = 0;
    for (size_t bit = 0; bit < strides.size(); ++bit) {
      position += ((bits >> bit) & 1) * strides[bit];
    }
    Scalar::from_double(type, matrix.at(position)).store(bytes.data(), slot);
  }
  return bytes;
}

/// The buffers are a, b and the sum, as `spread` gives them.
ThreadCode multiply_fragments(const MatrixInstruction& instruction) {
  return [=](Builder& b) {
    const auto fragment = [&](int buffer, DType word, int64_t bytes) {
      const int64_t count = bytes / byte_size(word);
      lane::Values parts;
      for (int part = 0; part < count; ++part) {
        parts.push_back(load(b.buffer(buffer, word), (b.thread_index() * count) + part));
      }
      return b.vector(parts);
    };
    const DType word = instruction.a == F64 ? F64 : U32;
    const int sums = instruction.sum_elements();
    const Value x = fragment(0, word, byte_size(instruction.a, instruction.a_elements()));
    const Value y = fragment(1, word, byte_size(instruction.b, instruction.b_elements()));
    const Value before = fragment(2, instruction.sum, byte_size(instruction.sum, sums));
    const Value after = b.matrix_product(instruction, before, x, y);
    for (int part = 0; part < sums; ++part) {
      store(b.buffer(2, instruction.sum), (b.thread_index() * sums) + part, b.element(after, part));
    }
  };
}

void check_product(const Target& target, const MatrixInstruction& instruction) {
  const auto [family, m, n, k, a_type, b_type, sum_type] = instruction;
  Random random(m + n + k);
  const Matrix a = random_matrix(random, a_type, m * k);
  const Matrix b = random_matrix(random, b_type, n * k);
  const Matrix before = random_matrix(random, sum_type, m * n);
  Matrix after = before;
  for (int place = 0; place < m * n; ++place) {
    for (int step = 0; step < k; ++step) {
      after[place] += a[(place % m) + (m * step)] * b[(place / m) + (n * step)];
    }
  }

  const Fragments strides = fragments_of(instruction);
  const int wave = instruction.wave_size();
  auto a_parts = spread(a, a_type, strides.a, wave, instruction.a_elements());
  auto b_parts = spread(b, b_type, strides.b, wave, instruction.b_elements());
  auto sums = spread(before, sum_type, strides.sum, wave, instruction.sum_elements());
  SimulatedLaunch{.target = target.name, .threads = wave}.run(multiply_fragments(instruction),
                                                              a_parts, b_parts, sums);
  EXPECT_TRUE(sums == spread(after, sum_type, strides.sum, wave, instruction.sum_elements()))
      << to_string(instruction) << " on " << target.name;
}

TEST(SimulatedMatrixUnit, MultipliesWithEveryInstructionOfEveryGpu) {
  std::vector<MatrixInstruction> checked;
  for (const Target& target : gpu_targets()) {
    for (const MatrixInstruction& instruction : target.gpu->matrix_instructions) {
      if (std::ranges::find(checked, instruction) != checked.end()) continue;
      checked.push_back(instruction);
      check_product(target, instruction);
    }
  }
  EXPECT_GT(checked.size(), 40);
}

TEST(SimulatedMatrixUnit, TruncatesTf32) {
  std::vector<float> a(128, 1 + 0x1p-10F + 0x1.8p-11F);
  std::vector<float> b(64, -1 - 0x1.8p-11F);
  std::vector<float> sums(128);
  SimulatedLaunch{.threads = 32}.run(
      multiply_fragments({MatrixFamily::MmaSync, 16, 8, 8, F32, F32, F32}), a, b, sums);
  EXPECT_THAT(sums, ::testing::Each(-8 * (1 + 0x1p-10F)));
}

TEST(SimulatedMatrixUnit, TruncatesTheSumsOfMmaSync) {
  for (const float sign : {1.0F, -1.0F}) {
    std::vector<float> a(128, sign);
    std::vector<float> b(64, 0x1.cp-26F);  // Eight of them are 1.75 units in the last place.
    std::vector<float> sums(128, sign);
    SimulatedLaunch{.threads = 32}.run(
        multiply_fragments({MatrixFamily::MmaSync, 16, 8, 8, F32, F32, F32}), a, b, sums);
    EXPECT_THAT(sums, ::testing::Each(sign * (1 + 0x1p-23F)));
  }
}

TEST(SimulatedMatrixUnit, ReportsHalvesThatDifferAndInstructionsOfOtherGpus) {
  const ThreadCode code =
      multiply_fragments({MatrixFamily::ReplicatedWmma, 16, 16, 16, F16, F16, F32});
  std::vector<uint32_t> a(256);
  std::vector<uint32_t> b(256);
  std::vector<float> sums(256);
  b[(19 * 8) + 7] = 1;
  EXPECT_THAT((SimulatedLaunch{.target = "gfx1100", .threads = 32}.report(code, a, b, sums)),
              HasSubstr("threads 3 and 19 must hold the same part of factor B"));
  EXPECT_THAT((SimulatedLaunch{.target = "gfx1201", .threads = 32}.report(code, a, b, sums)),
              HasSubstr("gfx1201 has no matrix instruction 16x16x16 of f16 by f16 into f32"));
}

/// Shared memory holds 32 rows of 8 numbers, `pitch` apart. Lane i names row 31 - i.
std::vector<uint16_t> load_matrices(int count, bool transposes, int pitch) {
  std::vector<uint16_t> numbers(256);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<uint16_t> loaded(size_t{64} * count);
  SimulatedLaunch{.threads = 32}.run(
      [&](Builder& b) {
        const Value t = b.thread_index();
        const Value rows = b.shared(0, 4096, U16);
        store(rows, t * pitch, load(b.buffer(0, U16), t * 8, 8));
        b.barrier();
        store(b.buffer(1, U32), t * count,
              b.load_matrices({rows, (31 - t) * pitch}, count, transposes));
      },
      numbers, loaded);
  return loaded;
}

TEST(SimulatedMatrixUnit, LoadsMatrices) {
  for (const int count : {1, 2, 4}) {
    for (const bool transposes : {false, true}) {
      const std::vector<uint16_t> loaded = load_matrices(count, transposes, 24);
      for (int place = 0; place < 64 * count; ++place) {
        const int matrix = place / 64;
        const int row = place / 8 % 8;
        const int column = place % 8;
        const int in_wave = transposes ? (8 * column) + row : (8 * row) + column;
        const int word = (in_wave / 2 * count) + matrix;
        ASSERT_EQ(loaded[(2 * word) + (in_wave % 2)], (8 * (31 - (place / 8))) + column);
      }
    }
  }
}

TEST(SimulatedMatrixUnit, CountsTheBankConflictsOfEachMatrix) {
  const auto conflicts = [](int pitch) {
    return count_traffic([&] { load_matrices(2, false, pitch); }).bank_conflicts;
  };
  EXPECT_EQ(conflicts(24), 0);
  EXPECT_EQ(conflicts(64), (4 + 2) * 7);  // Four passes of the store, and two matrices.
}

}  // namespace
}  // namespace frit::impl::testing
