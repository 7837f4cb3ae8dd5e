#include "target/matrix_units.hpp"

#include <array>
#include <initializer_list>

namespace frit::impl {
namespace {

using enum Capability;
using enum DType;

/// Collects the instructions of one family.
class Catalogue {
 public:
  Catalogue(const Architecture& row, MatrixFamily family) : row_(row), family_(family) {}

  /// One instruction for each pair of `types`, if the row has `capability`.
  void add(Capability capability, std::array<int, 3> shape, std::initializer_list<DType> types) {
    if (!row_.has(capability)) return;
    for (const DType a : types) {
      for (const DType b : types) {
        const DType sum = is_integer(a) ? I32 : compute_type(a);
        instructions_.push_back({family_, shape[0], shape[1], shape[2], a, b, sum});
      }
    }
  }

  std::vector<MatrixInstruction> finish() && {
    std::erase_if(instructions_, [&](const MatrixInstruction& instruction) {
      return instruction.wave_size() != row_.get(DefaultWavefrontSize);
    });
    return std::move(instructions_);
  }

 private:
  const Architecture& row_;
  MatrixFamily family_;
  std::vector<MatrixInstruction> instructions_;
};

Catalogue mma_sync(const Architecture& row) {
  Catalogue catalogue(row, MatrixFamily::MmaSync);
  // The deeper shapes of f16 and of bytes came with bf16.
  catalogue.add(HasMMA_bf16, {16, 8, 16}, {F16});
  catalogue.add(HasMMA_bf16, {16, 8, 16}, {BF16});
  catalogue.add(HasMMA_bf16, {16, 8, 32}, {I8, U8});
  catalogue.add(HasMMA, {16, 8, 8}, {F16});
  catalogue.add(HasMMA, {8, 8, 16}, {I8, U8});
  catalogue.add(HasMMA_tf32, {16, 8, 8}, {F32});
  catalogue.add(HasMMA_f64, {8, 8, 4}, {F64});
  catalogue.add(HasMMA_fp8, {16, 8, 32}, {F8E4M3Fn, F8E5M2});
  return catalogue;
}

Catalogue mfma(const Architecture& row) {
  Catalogue catalogue(row, MatrixFamily::Mfma);
  catalogue.add(HasMFMA_16x16x32_f16, {16, 16, 32}, {F16});
  catalogue.add(HasMFMA_16x16x32_bf16, {16, 16, 32}, {BF16});
  catalogue.add(HasMFMA, {16, 16, 16}, {F16});
  catalogue.add(HasMFMA_bf16_16x16x16_1k, {16, 16, 16}, {BF16});
  catalogue.add(HasMFMA_bf16_16x16x8, {16, 16, 8}, {BF16});
  catalogue.add(HasMFMA_f64, {16, 16, 4}, {F64});
  // With fp8, the instruction for bytes became twice as deep.
  catalogue.add(HasMFMA, {16, 16, row.has(HasMFMA_fp8) ? 32 : 16}, {I8});
  if (row.has(HasNaNoo)) {
    catalogue.add(HasMFMA_fp8, {16, 16, 32}, {F8E4M3Fnuz, F8E5M2Fnuz});
  } else {
    catalogue.add(HasMFMA_fp8, {16, 16, 32}, {F8E4M3Fn, F8E5M2});
  }
  return catalogue;
}

Catalogue wmma(const Architecture& row) {
  // The generation that brought fp8 also stopped replicating the factors.
  const bool replicates = !row.has(HasWMMA_f32_16x16x16_f8);
  Catalogue catalogue(row, replicates ? MatrixFamily::ReplicatedWmma : MatrixFamily::Wmma);
  catalogue.add(HasWMMA_f32_16x16x16_f16, {16, 16, 16}, {F16});
  catalogue.add(HasWMMA, {16, 16, 16}, {BF16});
  catalogue.add(HasWMMA, {16, 16, 16}, {I8, U8});
  catalogue.add(HasWMMA_f32_16x16x16_f8, {16, 16, 16}, {F8E4M3Fn, F8E5M2});
  return catalogue;
}

}  // namespace

std::vector<MatrixInstruction> matrix_instructions(const Architecture& row) {
  if (row.has(HasMFMA)) return mfma(row).finish();
  return row.has(HasWMMA) ? wmma(row).finish() : mma_sync(row).finish();
}

std::vector<DotInstruction> dot_instructions(const Architecture& row) {
  constexpr int kAmxSide = 16;
  // At its peak a tile takes an eighth of the time, but loading the tiles takes longer than that.
  constexpr double kAmxCost = 0.2;
  // It does the work of two dot products, but its factors have to be interleaved.
  constexpr double kSquaresCost = 0.7;
  const int64_t width = row.get(VectorBytes);
  const bool has_vnni = row.has(HasAVX512VNNI) || (row.has(HasAVXVNNI) && width <= 32);
  const bool has_tiles = row.has(HasAMX) && width == 4 * kAmxSide;
  std::vector<DotInstruction> instructions;
  const auto add = [&](bool is_there, const DotInstruction& instruction) {
    if (is_there) instructions.push_back(instruction);
  };
  add(has_vnni, {"vpdpbusd", {U8, I8}});
  add(has_vnni, {"vpdpwssd", {I16, I16}});
  // It needs an addition too. Bytes are widened for it, because `vpmaddubsw` saturates.
  add(!has_vnni && row.has(HasSSE42), {"vpmaddwd", {I16, I16}, 2});
  // On the processors that have tiles, it takes longer than the two multiply-adds that it replaces.
  add(row.has(HasAVX512BF16) && !row.has(HasAMX), {"vdpbf16ps", {BF16, BF16}});
  add(has_tiles, {"tdpbusd", {U8, I8}, kAmxCost, kAmxSide});
  add(has_tiles, {"tdpbsud", {I8, U8}, kAmxCost, kAmxSide});
  add(has_tiles, {"tdpbf16ps", {BF16, BF16}, kAmxCost, kAmxSide});
  add(row.has(HasDotProd), {"sdot", {I8, I8}});
  add(row.has(HasDotProd), {"udot", {U8, U8}});
  add(row.has(HasI8MM), {"usdot", {U8, I8}});
  add(row.has(HasBFDot), {"bfdot", {BF16, BF16}});
  const auto add_squares = [&](Capability capability, std::string_view name, WordFactors factors) {
    add(row.has(capability),
        {.name = name, .factors = factors, .cost = kSquaresCost, .takes_squares = true});
  };
  add_squares(HasI8MM, "smmla", {I8, I8});
  add_squares(HasI8MM, "ummla", {U8, U8});
  add_squares(HasI8MM, "usmmla", {U8, I8});
  add_squares(HasBFDot, "bfmmla", {BF16, BF16});
  return instructions;
}

}  // namespace frit::impl
