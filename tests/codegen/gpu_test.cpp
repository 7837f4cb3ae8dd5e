// Hand-built kernels for GPUs. Nothing here runs them: the judges are the vendors' assemblers, and
// the instructions in the text.
#include <gmock/gmock.h>

#include <csignal>
#include <functional>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "codegen/codegen.hpp"
#include "helpers/assemblers.hpp"
#include "helpers/errors.hpp"
#include "kernel/lane_operators.hpp"
#include "math/scalar_ops.hpp"
#include "target/architecture.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace frit::impl::lane {
namespace {

using ::testing::AllOf;
using testing::assemble;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using testing::KernelResources;
using ::testing::Not;

constexpr int kBlockThreads = 128;
constexpr int kSharedBytes = 4096;

/// A kernel that reads its first buffer and writes its second. The third is free for any use.
class Draft : public Builder {
 public:
  Value input(DType type, int lanes = 1) {
    return load({buffer(0, type), next_offset(lanes)}, lanes, Memory::Stable);
  }
  void output(Value value) {
    store({buffer(1, value.element()), next_offset(value.lanes())}, value);
  }

  /// Only the first few threads store it.
  void output_in_part(Value value) {
    const Address place{buffer(1, value.element()), next_offset(value.lanes())};
    only_if(thread_index() < 7, [&] { store(place, value); });
  }

 private:
  Value next_offset(int lanes) { return (thread_index() * lanes) + (4096 * accesses_++); }

  int accesses_ = 0;
};

Function gpu_kernel(const std::function<void(Draft&)>& body) {
  Draft draft;
  body(draft);
  Function function = std::move(draft).finish();
  function.gpu = ThreadBlock{kBlockThreads, kSharedBytes, {true, false, false}};
  verify(function);
  return function;
}

std::string assembly_of(const Function& function, std::string_view target) {
  const NamedFunction named{"tested", &function};
  return generate_assembly({&named, 1}, find_target(target));
}

std::string code_of(const Function& function, const Target& target) {
  const std::vector<std::byte> code = generate_code(function, target);
  return {reinterpret_cast<const char*>(code.data()), code.size()};
}

Value fragment(Draft& draft, DType word, int count) {
  Values words;
  for (int position = 0; position < count; ++position) words.push_back(draft.input(word));
  return draft.vector(words);
}

void multiply(Draft& draft, const MatrixInstruction& instruction) {
  const DType word = instruction.a == DType::F64 ? DType::F64 : DType::U32;
  const int per_word = bit_width(word) / bit_width(instruction.a);
  const Value sum = fragment(draft, instruction.sum, instruction.sum_elements());
  const Value a = fragment(draft, word, instruction.a_elements() / per_word);
  const Value b = fragment(draft, word, instruction.b_elements() / per_word);
  const Value product = draft.matrix_product(instruction, sum, a, b);
  for (int lane = 0; lane < product.lanes(); ++lane) draft.output(draft.element(product, lane));
}

void move_every_width(Draft& draft) {
  for (const DType type : {DType::Bool, DType::BF16, DType::F32, DType::I64}) {
    for (int lanes = 1; byte_size(type, lanes) <= kGpuAccessBytes; lanes *= 2) {
      const Value memory = draft.shared(0, kSharedBytes, type);
      draft.store({memory, draft.thread_index() * lanes}, draft.input(type, lanes));
      draft.barrier();
      draft.output(
          draft.load({memory, (draft.thread_index() ^ 1) * lanes}, lanes, Memory::Changing));
    }
  }
}

void use_atomics(Draft& draft) {
  for (const DType type :
       {DType::I32, DType::U32, DType::I64, DType::U64, DType::F32, DType::F64}) {
    for (const Op op : {Op::Add, Op::Min, Op::Max}) {
      if (is_float(type) && op != Op::Add) continue;
      draft.atomic(op, {draft.buffer(1, type), draft.thread_index()}, draft.input(type));
    }
  }
}

void stage_asynchronously(Draft& draft) {
  const Address to{draft.shared(0, kSharedBytes, DType::F32), draft.thread_index() * 4};
  const Address from{draft.buffer(0, DType::F32), draft.thread_index() * 4};
  for (const int bytes : {4, 8, 16}) {
    draft.copy_async(to, from, bytes, draft.thread_index() < 7);
    draft.copy_async(to, from, bytes, draft.boolean(true));
  }
  draft.commit_copies();
  draft.await_copies(1);
}

void load_every_matrix(Draft& draft) {
  const Address row{draft.shared(0, kSharedBytes, DType::F16), draft.thread_index() * 8};
  for (const int count : {1, 2, 4}) {
    for (const bool transposes : {false, true}) {
      draft.output(draft.load_matrices(row, count, transposes));
    }
  }
}

/// Each instruction whose translation depends on the processor.
Function every_instruction(const Gpu& gpu) {
  return gpu_kernel([&](Draft& draft) {
    draft.output(draft.block_index() + cast(draft.size(1), DType::I32));
    draft.output(draft.host_scalar(2, DType::F32));
    draft.store({draft.fault_record(), draft.index(0)}, draft.input(DType::I64, 2));
    const Value table = draft.table(DType::I32, {1, 10, 100, 1000});
    draft.output(draft.load({table, draft.thread_index() & 3}, 1, Memory::Stable));
    for (int mask = 1; mask < gpu.wave_size; mask *= 2) {
      draft.output(draft.exchange(draft.input(DType::F32), mask));
    }
    for (const DType type : {DType::Bool, DType::I8, DType::F16, DType::F64}) {
      draft.output(draft.exchange(draft.input(type), 1));
    }
    for (const DType type : {DType::F32, DType::F64}) {
      for (const Op op : {Op::Min, Op::Max}) {
        draft.output(draft.extremum(op, draft.input(type), draft.input(type)));
      }
    }
    draft.output(draft.estimate(Estimated::Exp2, draft.input(DType::F32)));
    draft.output(draft.estimate(Estimated::Reciprocal, draft.input(DType::F32)));
    const Value rounded = cast(cast(draft.input(DType::BF16), DType::F32) * 3, DType::BF16);
    draft.output(rounded);
    draft.output(min(cast(rounded, DType::F32), 6));
    draft.output(cast(cast(draft.input(DType::F16), DType::F32) * 3, DType::F16));
    use_atomics(draft);
    if (gpu.has_async_copy) stage_asynchronously(draft);
    if (gpu.has_matrix_loads) load_every_matrix(draft);
    for (const MatrixInstruction& instruction : gpu.matrix_instructions) {
      multiply(draft, instruction);
    }
  });
}

/// The ops of the table that are native, and the casts, on each type that kernels compute in.
Function every_native_op(const Target& target) {
  return gpu_kernel([&](Draft& draft) {
    const auto apply = [&](Op op, DType type, DType chosen) {
      std::vector<DType> types(info(op).arity, type);
      if (op == Op::Select) types[0] = DType::Bool;
      if (type_error(op, types, chosen)) return;
      Values operands;
      for (const DType operand : types) operands.push_back(draft.input(operand));
      draft.output(
          math::apply(op, operands, result_type(op, types, chosen), math::features_of(target)));
    };
    using enum DType;
    for (const DType type : {Bool, I8, U16, I32, U64, F32, F64}) {
      for (const Op op : all_ops()) {
        if (info(op).form == Form::Native && info(op).result != Result::Chosen) {
          apply(op, type, type);
        }
      }
      for (const DType other : {Bool, I8, U32, I64, F16, BF16, F32, F64}) {
        apply(Op::Cast, type, other);
      }
    }
  });
}

/// The targets whose names have no options, which change no instruction.
std::vector<std::string> gpu_processors() {
  std::vector<std::string> names;
  for (const Target& target : gpu_targets()) {
    if (target.name == target.llvm_cpu) names.emplace_back(target.name);
  }
  return names;
}

class EveryGpu : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Codegen, EveryGpu, ::testing::ValuesIn(gpu_processors()),
                         [](const auto& test) { return test.param; });

TEST_P(EveryGpu, AssemblesEveryInstructionThatItHas) {
  const Target& target = find_target(GetParam());
  const std::string text = assembly_of(every_instruction(*target.gpu), target.name);
  if (!testing::assembler_knows(target)) GTEST_SKIP() << "this ptxas lacks " << target.name;
  EXPECT_THAT(assemble(text, target), ElementsAre(Field(&KernelResources::name, "tested")));
}

TEST(GpuCodegen, AssemblesEveryNativeOpAndAccess) {
  for (const char* name : {"sm_75", "sm_90", "gfx908", "gfx1201"}) {
    const Target& target = find_target(name);
    const Function ops = every_native_op(target);
    const Function moves = gpu_kernel(move_every_width);
    const std::vector<NamedFunction> kernels{{"ops", &ops}, {"moves", &moves}};
    EXPECT_EQ(assemble(generate_assembly(kernels, target), target).size(), 2) << name;
  }
}

Function copy_kernel(DType type, int lanes) {
  return gpu_kernel([&](Draft& draft) {
    const Address stage{draft.shared(32, kSharedBytes - 32, type), draft.thread_index() * lanes};
    draft.store(stage, draft.input(type, lanes));
    draft.barrier();
    draft.output(draft.load({stage.base, stage.offset + lanes}, lanes, Memory::Changing));
  });
}

TEST(GpuCodegen, MovesSixteenBytesAtOnceWithConstantsAsDisplacements) {
  for (const DType type : {DType::U8, DType::BF16, DType::F32}) {
    const Function copy = copy_kernel(type, kGpuAccessBytes / static_cast<int>(byte_size(type)));
    EXPECT_THAT(assembly_of(copy, "sm_80"),
                AllOf(HasSubstr("ld.global.nc.v4.b32"), HasSubstr("st.shared.v4.b32"),
                      ContainsRegex(R"(ld.shared.v4.b32.*\+(16|48)\])"),
                      HasSubstr(fmt::format("+{}], {{", byte_size(type, 4096))),
                      HasSubstr("st.global.v4.b32")));
    EXPECT_THAT(
        assembly_of(copy, "gfx942"),
        AllOf(HasSubstr("global_load_dwordx4"), HasSubstr("ds_write_b128"),
              ContainsRegex("ds_read_b128[^\n]*offset:48"), HasSubstr("global_store_dwordx4")));
  }
}

TEST(GpuCodegen, StoresUnderAPredicateWithoutABranch) {
  Function tail = gpu_kernel([](Draft& draft) {
    for (const int lanes : {1, 2, 4, 8, 16}) draft.output_in_part(draft.input(DType::Bool, lanes));
    draft.output_in_part(draft.input(DType::F64));
  });
  tail.gpu->shared_bytes = 0;
  const std::string text = assembly_of(tail, "sm_90");
  for (const char* type : {"b8", "b16", "b32", "v2.b32", "v4.b32"}) {
    EXPECT_THAT(text, ContainsRegex(fmt::format("@%p[0-9]+ st.global.{} ", type)));
  }
  EXPECT_THAT(text, Not(HasSubstr("bra")));
  EXPECT_EQ(assemble(text, find_target("sm_90")).size(), 1);
}

TEST(GpuCodegen, ReadsWrittenBuffersCoherently) {
  const Function update = gpu_kernel([](Draft& draft) {
    const Address element{draft.buffer(1, DType::F32), draft.thread_index()};
    draft.store(element, -draft.load(element, 1, Memory::Stable));
  });
  EXPECT_THAT(assembly_of(update, "sm_90"),
              AllOf(HasSubstr("ld.global.b32"), Not(HasSubstr(".nc"))));
}

TEST(GpuCodegen, RoundsEveryOpAsIeeeSays) {
  const Function sum = gpu_kernel([](Draft& draft) {
    const Value x = draft.input(DType::F32);
    draft.output((x * x) + draft.input(DType::F32));
  });
  // ptxas fuses no instruction that names its rounding.
  EXPECT_THAT(assembly_of(sum, "sm_90"),
              AllOf(HasSubstr("mul.rn.f32"), HasSubstr("add.rn.f32"), Not(HasSubstr("fma."))));
  for (const char* name : {"gfx908", "gfx942", "gfx1030", "gfx1100"}) {
    EXPECT_THAT(assembly_of(sum, name), AllOf(HasSubstr("v_mul_f32"), HasSubstr("v_add_f32"),
                                              HasSubstr(".amdhsa_float_denorm_mode_32 3")));
  }
  const Function root = gpu_kernel(
      [](Draft& draft) { draft.output(sqrt(draft.input(DType::F32)) / draft.input(DType::F32)); });
  EXPECT_THAT(assembly_of(root, "sm_90"), AllOf(HasSubstr("sqrt.rn.f32"), HasSubstr("div.rn.f32")));
  EXPECT_THAT(assembly_of(root, "gfx942"), HasSubstr("v_div_fixup_f32"));
}

TEST(GpuCodegen, RoundsToF16InStepsAndKeepsTheSignOfZero) {
  const Function narrowing = gpu_kernel([](Draft& draft) {
    draft.output(cast(draft.input(DType::F32) * draft.input(DType::F32), DType::F16));
    draft.output(cast(draft.input(DType::F16), DType::F32) * draft.input(DType::F32));
    draft.output(cast(cast(draft.input(DType::F64), DType::F32), DType::F16));
  });
  EXPECT_THAT(assembly_of(narrowing, "sm_90"), HasSubstr("cvt.rn.f32.f64"));
  for (const char* name : {"gfx90a", "gfx950", "gfx1100", "gfx1201"}) {
    EXPECT_THAT(assembly_of(narrowing, name),
                AllOf(HasSubstr("v_cvt_f32_f64"), Not(HasSubstr("_mixlo")),
                      Not(ContainsRegex("_mix[^\n]*, 0 "))));
  }
}

TEST(GpuCodegen, WidensBf16InOneInstruction) {
  const Function loaded = gpu_kernel([](Draft& draft) {
    draft.output(cast(draft.element(draft.input(DType::BF16, 8), 3), DType::F32));
  });
  EXPECT_THAT(assembly_of(loaded, "sm_90"), AllOf(HasSubstr("-65536"), Not(HasSubstr("%rs"))));
  const auto rounded_to = [](DType type) {
    return gpu_kernel([&](Draft& draft) {
      draft.output(cast(bitcast(cast(draft.input(DType::F32), type), DType::BF16), DType::F32));
    });
  };
  // The first operand gives the high half.
  EXPECT_THAT(assembly_of(rounded_to(DType::BF16), "sm_80"),
              AllOf(ContainsRegex("%r3, 0f00000000;[^;]*cvt.rn.bf16x2.f32[^;]*, %r3;"),
                    Not(HasSubstr("%rs"))));
  EXPECT_THAT(assembly_of(rounded_to(DType::F16), "sm_80"), HasSubstr("cvt.rn.f16.f32"));
}

TEST(GpuCodegen, ClampsInOneInstructionUnlessTheSignOfZeroMatters) {
  const auto clamped_at = [](double bound) {
    const auto body = [&](Draft& draft) { draft.output(max(draft.input(DType::F32), bound)); };
    return assembly_of(gpu_kernel(body), "sm_80");
  };
  EXPECT_THAT(clamped_at(-4), HasSubstr("max.NaN.f32"));
  EXPECT_THAT(clamped_at(0), Not(HasSubstr("max.")));
}

TEST(GpuCodegen, KeepsMatrixSumsInVectorRegisters) {
  const MatrixInstruction& instruction = find_target("gfx942").gpu->matrix_instructions.front();
  EXPECT_THAT(
      assembly_of(gpu_kernel([&](Draft& draft) { multiply(draft, instruction); }), "gfx942"),
      ContainsRegex("v_mfma[a-z0-9_]* v"));
}

TEST(GpuCodegen, ExchangesWithTheLaneThatTheMaskNames) {
  const auto exchange = [](int mask) {
    return gpu_kernel(
        [&](Draft& draft) { draft.output(draft.exchange(draft.input(DType::I32), mask)); });
  };
  EXPECT_THAT(assembly_of(exchange(4), "sm_90"), ContainsRegex("shfl.sync.bfly[^;]*, 4, 31, -1;"));
  for (const auto& [mask, spelling] :
       {std::pair(1, "quad_perm:[1,0,3,2]"), std::pair(2, "quad_perm:[2,3,0,1]"),
        std::pair(4, "swizzle(SWAP,4)"), std::pair(8, "row_ror:8"),
        std::pair(16, "swizzle(SWAP,16)"), std::pair(32, "ds_bpermute_b32")}) {
    EXPECT_THAT(assembly_of(exchange(mask), "gfx942"), HasSubstr(spelling));
  }
  Target widened = find_target("gfx1100");
  widened.gpu->wave_size = 64;
  EXPECT_THAT(testing::error_message([&] { code_of(exchange(32), widened); }),
              HasSubstr("gfx1100 must have waves of 32 lanes"));
}

std::string product_assembly(std::string_view target, int k, DType a, DType b) {
  for (const MatrixInstruction& instruction : find_target(target).gpu->matrix_instructions) {
    if (instruction.k != k || instruction.a != a || instruction.b != b) continue;
    return assembly_of(gpu_kernel([&](Draft& draft) { multiply(draft, instruction); }), target);
  }
  return "no such instruction";
}

TEST(GpuCodegen, SpellsMatrixInstructionsWithTheirFactorsInOrder) {
  using enum DType;
  EXPECT_THAT(product_assembly("sm_80", 16, F16, F16),
              HasSubstr("m16n8k16.row.col.f32.f16.f16.f32"));
  EXPECT_THAT(product_assembly("sm_80", 8, F32, F32),
              HasSubstr("m16n8k8.row.col.f32.tf32.tf32.f32"));
  EXPECT_THAT(product_assembly("sm_80", 32, U8, I8), HasSubstr("m16n8k32.row.col.s32.u8.s8.s32"));
  EXPECT_THAT(product_assembly("sm_89", 32, F8E5M2, F8E4M3Fn), HasSubstr("f32.e5m2.e4m3.f32"));
  EXPECT_THAT(product_assembly("gfx942", 16, BF16, BF16), HasSubstr("v_mfma_f32_16x16x16_bf16"));
  EXPECT_THAT(product_assembly("gfx942", 32, F8E5M2Fnuz, F8E4M3Fnuz), HasSubstr("x32_bf8_fp8"));
  EXPECT_THAT(product_assembly("gfx1201", 16, F8E4M3Fn, F8E5M2), HasSubstr("x16_fp8_bf8"));
  // The bits that would negate a float say which bytes are signed.
  EXPECT_THAT(product_assembly("gfx1100", 16, U8, I8),
              ContainsRegex("v_wmma_i32_16x16x16_iu8[^\n]* neg_lo:\\[0,1,0\\]\n"));
}

TEST(GpuCodegen, AsksForTheLowestPtxVersionThatServes) {
  using enum DType;
  EXPECT_THAT(assembly_of(copy_kernel(F32, 1), "sm_75"), HasSubstr(".version 6.3"));
  EXPECT_THAT(product_assembly("sm_75", 8, F16, F16), HasSubstr(".version 6.5"));
  EXPECT_THAT(product_assembly("sm_90", 16, BF16, BF16), HasSubstr(".version 7.8"));
  EXPECT_THAT(product_assembly("sm_90", 32, F8E5M2, F8E5M2), HasSubstr(".version 8.4"));
}

Function uses_the_second_size() {
  return gpu_kernel([](Draft& draft) {
    std::ignore = draft.size(4);
    draft.output(draft.size(1) + draft.host_scalar(2, DType::I64));
  });
}

TEST(GpuCodegen, GivesPtxThatKeepsTheKernelAbi) {
  const std::string code = code_of(uses_the_second_size(), find_target("sm_90"));
  EXPECT_EQ(code.substr(code.find('\0')), std::string("\0kernel\0", 8));
  EXPECT_THAT(code, AllOf(HasSubstr(".entry kernel("), HasSubstr(".reqntid 128"),
                          HasSubstr("[kernel_param_3]"), HasSubstr("[kernel_param_5]"),
                          Not(HasSubstr("kernel_param_6"))));
}

TEST(GpuCodegen, LinksCodeObjectsThatKeepTheKernelAbi) {
  const std::string code = code_of(uses_the_second_size(), find_target("gfx942:sramecc+:xnack+"));
  EXPECT_THAT(testing::read_elf(code, "--file-header --dyn-syms --notes"),
              AllOf(HasSubstr("DYN (Shared object file)"), HasSubstr(" kernel.kd\n"),
                    HasSubstr("gfx942:sramecc+:xnack+"), HasSubstr(".kernarg_segment_size: 48"),
                    HasSubstr(".group_segment_fixed_size: 0"),
                    HasSubstr(".max_flat_workgroup_size: 128"), Not(HasSubstr("hidden_"))));
}

TEST(GpuCodegen, LinksForEveryAmdTargetFromManyThreads) {
  const Function copy = copy_kernel(DType::F32, 4);
  std::vector<const Target*> targets;
  for (const Target& target : gpu_targets()) {
    if (target.row->instruction_set() == InstructionSet::Amdgcn) targets.push_back(&target);
  }
  std::vector<std::string> codes(targets.size());
  {
    std::vector<std::jthread> threads;
    for (size_t position = 0; position < targets.size(); ++position) {
      threads.emplace_back([&, position] { codes[position] = code_of(copy, *targets[position]); });
    }
  }
  EXPECT_EQ(std::set(codes.begin(), codes.end()).size(), targets.size());
  EXPECT_EQ(codes.back(), code_of(copy, *targets.back()));
}

TEST(GpuCodegen, LinksLargeKernelsAndLeavesSignalsAlone) {
  const Function large = gpu_kernel([](Draft& draft) {
    const Value table = draft.table(DType::I64, std::vector<int64_t>(30000, 7));
    draft.output(draft.load({table, draft.thread_index()}, 1, Memory::Stable));
  });
  const std::string code = code_of(large, find_target("gfx1100"));
  EXPECT_GT(code.size(), 240000);
  EXPECT_THAT(testing::read_elf(code, "--sections"), HasSubstr(".strtab"));
  EXPECT_EQ(std::signal(SIGUSR1, SIG_DFL), SIG_DFL);
}

TEST(GpuCodegen, ReportsWhatAProcessorLacksAndCarriesOn) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler leaks_expected;  // LLVM cleans nothing up after an error.
#endif
  for (const auto& [has, lacks] : {std::pair("sm_90", "sm_75"), std::pair("gfx942", "gfx908")}) {
    const Function kernel = every_instruction(*find_target(has).gpu);
    const Target& older = find_target(lacks);
    EXPECT_THAT(testing::error_message([&] { std::ignore = generate_code(kernel, older); }),
                HasSubstr("LLVM cannot compile a kernel for this target"));
    EXPECT_FALSE(generate_code(copy_kernel(DType::F32, 4), older).empty());
  }
  Target halved = find_target("gfx942");
  halved.gpu->wave_size = 32;
  EXPECT_THAT(testing::error_message([&] { code_of(copy_kernel(DType::F32, 4), halved); }),
              HasSubstr("LLVM cannot compile a kernel for this target"));
  Target unknown = find_target("gfx942");
  unknown.llvm_cpu = "gfx9999";
  EXPECT_THAT(testing::error_message([&] { code_of(copy_kernel(DType::F32, 4), unknown); }),
              HasSubstr("does not know the processor gfx9999"));
  Target odd = find_target("gfx942");
  odd.llvm_features = "+wings";
  EXPECT_THAT(testing::error_message([&] { code_of(copy_kernel(DType::F32, 4), odd); }),
              HasSubstr("does not know the feature +wings"));
}

TEST(Assemblers, RefuseBadTextAndCountSpills) {
  // A block of 1024 threads leaves each at most 128 registers.
  Function crowded = gpu_kernel([](Draft& draft) {
    const Value first = draft.input(DType::F32);
    const Values sums = draft.loop({draft.index(0), draft.size(0)}, Values(160, first),
                                   [&](Value, const Values& carried) {
                                     Values next{carried.back() * carried.front()};
                                     for (size_t at = 1; at < carried.size(); ++at) {
                                       next.push_back(next.back() * carried[at]);
                                     }
                                     return next;
                                   });
    draft.output(sums.back());
  });
  crowded.gpu->threads = kMaxBlockThreads;
  for (const char* name : {"sm_90", "gfx942"}) {
    const Target& target = find_target(name);
    const std::string text = assembly_of(copy_kernel(DType::F32, 4), name);
    const KernelResources light = assemble(text, target).at(0);
    EXPECT_GE(light.registers, 4);
    EXPECT_EQ(light.spilled_bytes, 0);
    EXPECT_GT(assemble(assembly_of(crowded, name), target).at(0).spilled_bytes, 0) << name;
    EXPECT_THROW(std::ignore = assemble(text + "nonsense", target), std::runtime_error);
  }
}

}  // namespace
}  // namespace frit::impl::lane
