// The machine code of whole graphs, as the vendors' assemblers see it.
#include <tuple>

#include "helpers/assemblers.hpp"
#include "lower/simt.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string assembly_of(std::string_view statements, std::string_view target,
                        FpmathMode mode = FpmathMode::Strict) {
  return emit_listing(graph_of(statements), {.target = find_target(target), .modes = {mode}},
                      Listing::Assembly);
}

std::string linear_of(std::string_view type, std::string_view result) {
  return fmt::format(R"(
    input x: {0}[4096, 1024]
    input w: {0}[4096, 1024]
    input bias: {1}[4096]
    output y = add(matmul(x, permute(w, axes=[1, 0]), dtype={1}), bias))",
                     type, result);
}

TEST(SimtAssembly, HasWideAccesses) {
  constexpr std::string_view kGraph =
      "size n\ninput x: bf16[n, 1024]\noutput y = softmax(x, axis=-1)";
  EXPECT_THAT(assembly_of(kGraph, "sm_90"),
              AllOf(HasSubstr("ld.global.nc.v4.b32"), HasSubstr("st.global.v4.b32"),
                    HasSubstr("shfl.sync.bfly")));
  EXPECT_THAT(assembly_of(kGraph, "gfx942"),
              AllOf(HasSubstr("global_load_dwordx4"), HasSubstr("global_store_dwordx4")));
  EXPECT_THAT(assembly_of(kGraph, "gfx1100"),
              AllOf(HasSubstr("global_load_b128"), HasSubstr("global_store_b128")));
}

TEST(SimtAssembly, HasTheMatrixInstructionOfEachTarget) {
  for (const auto& [target, type, result, instruction] : {
           std::tuple("sm_75", "f16", "f32", "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"),
           {"sm_80", "bf16", "f32", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"},
           {"sm_80", "i8", "i32", "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"},
           {"sm_80", "f8e4m3fn", "f32", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"},
           {"sm_90", "f8e4m3fn", "f32", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32"},
           {"gfx942", "f16", "f32", "v_mfma_f32_16x16x16_f16"},
           {"gfx942", "f8e4m3fnuz", "f32", "v_mfma_f32_16x16x32_fp8_fp8"},
           {"gfx942", "f8e4m3fn", "f32", "v_mfma_f32_16x16x16_bf16"},
           {"gfx950", "f8e4m3fn", "f32", "v_mfma_f32_16x16x32_fp8_fp8"},
           {"gfx1100", "i8", "i32", "v_wmma_i32_16x16x16_iu8"},
           {"gfx1030", "f16", "f32", "v_fmac_f32"},
       }) {
    EXPECT_THAT(assembly_of(linear_of(type, result), target), HasSubstr(instruction))
        << type << " on " << target;
  }
  EXPECT_THAT(assembly_of(linear_of("f16", "f16"), "sm_80"),
              AllOf(HasSubstr("ldmatrix"), HasSubstr("cp.async.cg.shared.global")));
  EXPECT_THAT(assembly_of(linear_of("f16", "f16"), "sm_75"), Not(HasSubstr("cp.async")));
}

TEST(SimtAssembly, ShowsEachMathMode) {
  const auto assembly = [](FpmathMode mode) {
    return assembly_of(linear_of("f32", "f32"), "sm_90", mode);
  };
  EXPECT_THAT(assembly(FpmathMode::Strict),
              AllOf(HasSubstr("fma.rn.f32"), Not(HasSubstr("mma.sync"))));
  EXPECT_THAT(assembly(FpmathMode::TF32), HasSubstr("f32.tf32.tf32.f32"));
  EXPECT_THAT(assembly(FpmathMode::F16), HasSubstr("f32.f16.f16.f32"));
  EXPECT_THAT(assembly(FpmathMode::BF16), HasSubstr("f32.bf16.bf16.f32"));
  EXPECT_THAT(assembly(FpmathMode::Any), HasSubstr("f32.bf16.bf16.f32"));
}

/// A kernel of each form, with the largest tiles.
constexpr std::string_view kEachForm = R"(
  size n hint=8192
  input q: f16[8, 16, 1024, 128]
  input k: f16[8, 16, 1024, 128]
  input v: f16[8, 16, 1024, 128]
  output attended = attention(q, k, v, causal=1)
  input x: bf16[n, 4096]
  input w: bf16[4096, 4096]
  input gamma: bf16[4096]
  output projected = gelu(matmul(rms_norm(x, gamma), w))
  input a: f32[2048, 2048]
  input b: f32[2048, 2048]
  output product = matmul(a, b)
  input c: f32[4096, 1024]
  input ids: i64[4096]
  output turned = permute(c, axes=[1, 0])
  input d: f32[65536, 256]
  output spread = var(d, axes=[0])
  input table: f32[100, 1024]
  output added = set_index(table, c, ids, combine=add) reuses=table)";

class SimtAssembler : public ::testing::TestWithParam<std::string_view> {};

TEST_P(SimtAssembler, TakesAllKernelsAsOneFileAndSpillsNothing) {
  const Target& target = find_target(GetParam());
  const std::vector<KernelResources> kernels = assemble(assembly_of(kEachForm, GetParam()), target);
  EXPECT_EQ(kernels.size(), explain(graph_of(kEachForm), {.target = target}).kernels.size());
  for (const KernelResources& kernel : kernels) EXPECT_EQ(kernel.spilled_bytes, 0) << kernel.name;
}

INSTANTIATE_TEST_SUITE_P(Targets, SimtAssembler,
                         ::testing::Values("sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120",
                                           "gfx942", "gfx1100"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace frit::impl::testing
