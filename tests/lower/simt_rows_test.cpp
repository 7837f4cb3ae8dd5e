// The forms that pointwise kernels, reductions, transposes and scatters take on a GPU. Each graph
// is checked for its form, and then run.
#include <map>
#include <tuple>

#include "device/sim/sim_device.hpp"
#include "helpers/errors.hpp"
#include "lower/simt.hpp"
#include "runtime/executable.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;

/// Of one run of a graph with static sizes, on zeros.
sim::Traffic traffic_of(std::string_view statements, std::string_view gpu) {
  Device& device = sim_device(find_target(gpu));
  Target target = device.target();
  target.tuning.cores = 2;
  const Executable executable(compile(graph_of(statements), {.target = target}), device);
  std::vector<Tensor> tensors;
  std::vector<TensorRef> inputs;
  for (const TensorSpec& spec : executable.program().signature.inputs) {
    const TensorRef input = tensors.emplace_back(executable.allocate(spec, {})).ref();
    std::fill_n(static_cast<std::byte*>(input.data), byte_range(input).end, std::byte{0});
  }
  for (const Tensor& tensor : tensors) inputs.push_back(tensor.ref());
  return count_traffic([&] { std::ignore = executable.run_and_allocate(inputs); });
}

/// Every access is 16 bytes wide, and every sector that a wave touches is used whole.
void expect_full_accesses(const sim::GlobalTraffic& traffic) {
  EXPECT_THAT(traffic.accesses, ElementsAre(Key(16)));
  EXPECT_EQ(traffic.sectors * sim::kSectorBytes, traffic.bytes());
}

TEST(SimtPointwise, MovesSixteenBytesAtOnce) {
  for (const std::string_view type : {"u8", "bf16", "f32", "f64"}) {
    const std::string graph = fmt::format(R"(
      input x: {0}[24, 512]
      input y: {0}[24, 512]
      output z = add(x, flip(y, axes=[1])))",
                                          type);
    for (const std::string_view gpu : {"sm_90", "gfx942"}) {
      const sim::Traffic traffic = traffic_of(graph, gpu);
      expect_full_accesses(traffic.reads);
      expect_full_accesses(traffic.writes);
    }
    EXPECT_EQ(OnGpus().kernel_count(graph), 1);
  }
}

TEST(SimtPointwise, LeavesOnlyTheEndOfAnyLengthToNarrowAccesses) {
  EXPECT_EQ(traffic_of("input x: f32[4099]\noutput y = neg(x)", "sm_90").writes.accesses,
            (std::map<int, int64_t>{{4, 3}, {16, 1024}}));
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 1, 7, 8, 2049, 20'003})}.kernel_count(R"(
    size n hint=100000
    scalar scale: f32
    input x: f16[n]
    output y = mul(cast(x, dtype=f32), scale))"),
            1);
}

TEST(SimtPointwise, KeepsEachBlockInOneLineOfUnknownLength) {
  constexpr std::string_view kGraph = R"(
    size n hint=2000
    input x: bf16[5, n]
    input bias: bf16[n]
    output y = add(x, bias))";
  EXPECT_THAT(OnGpus().listing(kGraph), HasSubstr("each block stays in one line"));
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 1, 256, 2051})}.kernel_count(kGraph), 1);
}

TEST(SimtPointwise, DividesAnyNumberByASize) {
  OnGpus gpus{.trials = {}};
  for (const int64_t divisor : {int64_t{1}, int64_t{3}, int64_t{1} << 31, (int64_t{1} << 62) + 5}) {
    gpus.trials.push_back({.sizes = {{"s", (int64_t{1} << 62) + 100}, {"d", divisor}}});
  }
  EXPECT_EQ(gpus.kernel_count(R"(
    size s min=200
    size d min=1
    y: i64[128] = prim.iota(value=(s - i0) / d)
    output y)"),
            1);
}

TEST(SimtPointwise, GivesEachThreadAllTheColoursOfItsPixels) {
  for (const std::string_view graph :
       {"input x: f32[2, 3, 32, 32]\noutput y = permute(x, axes=[0, 2, 3, 1])",
        "input x: f32[2, 32, 32, 3]\noutput y = permute(x, axes=[0, 3, 1, 2])"}) {
    const sim::Traffic traffic = traffic_of(graph, "sm_90");
    EXPECT_THAT(traffic.reads.accesses, ElementsAre(Key(16)));
    EXPECT_THAT(traffic.writes.accesses, ElementsAre(Key(16)));
    EXPECT_EQ(OnGpus().kernel_count(graph), 1);
  }
}

TEST(SimtPointwise, AsksNoAlignmentOfAnOutputWithGaps) {
  constexpr std::string_view kGraph = R"(
    input x: f32[9, 64]
    output dense = neg(x)
    output padded = abs(x) strides=[68, 1])";
  const Signature signature = compile(graph_of(kGraph), {.target = find_target("sm_90")}).signature;
  EXPECT_EQ(signature.inputs[0].alignment, 16);
  EXPECT_EQ(signature.outputs[0].alignment, 16);
  EXPECT_EQ(signature.outputs[1].alignment, 1);
  EXPECT_EQ(OnGpus().kernel_count(kGraph), 1);
}

TEST(SimtReduction, HoldsARowInRegisters) {
  for (const int length : {24, 768, 4096}) {
    const std::string graph =
        fmt::format("input x: f32[16, {}]\noutput y = softmax(x, axis=-1)", length);
    for (const std::string_view gpu : {"sm_90", "gfx942"}) {
      const sim::Traffic traffic = traffic_of(graph, gpu);
      EXPECT_THAT(traffic.reads.accesses, ElementsAre(Key(16)));
      if (length > 24) {
        EXPECT_EQ(traffic.reads.bytes(), 16 * length * 4);
      }
      EXPECT_EQ(traffic.bank_conflicts, 0);
    }
    EXPECT_EQ(OnGpus().kernel_count(graph), 1);
  }
}

TEST(SimtReduction, NeedsNoBarrierWithinAWave) {
  constexpr std::string_view kGraph = "input x: f32[512, 2048]\noutput y = amax(x, axes=[1])";
  EXPECT_THAT(OnGpus{.names = {"gfx942"}}.listing(kGraph),
              AllOf(HasSubstr("exchange"), Not(HasSubstr("barrier"))));
  EXPECT_THAT(OnGpus{.names = {"sm_90"}}.listing(kGraph),
              AllOf(HasSubstr("exchange"), HasSubstr("barrier")));
}

TEST(SimtReduction, TakesRowsOfAnyLength) {
  EXPECT_EQ(OnGpus{.trials = with_sizes({1, 31, 1000, 9001})}.kernel_count(R"(
    size n min=1 hint=3000
    input x: f32[5, n]
    output y = softmax(x, axis=-1)
    output first = argmax(x, axes=[1])
    output spread = var(x, axes=[1], correction=0))"),
            1);
}

TEST(SimtReduction, ReadsColumnsAcrossNeighbouringThreads) {
  constexpr std::string_view kGraph = "input x: bf16[256, 512]\noutput y = amin(x, axes=[0])";
  expect_full_accesses(traffic_of(kGraph, "sm_90").reads);
  EXPECT_EQ(OnGpus().kernel_count(kGraph), 1);
  EXPECT_EQ(OnGpus().kernel_count("input x: f32[3, 50, 70]\noutput y = softmax(x, axis=1)"), 1);
}

TEST(SimtReduction, SplitsFewLongRowsInTwoPhases) {
  const OnGpus gpus{.cores = 16, .trials = with_sizes({0, 3, 5000, 70'001})};
  EXPECT_EQ(gpus.kernel_count(R"(
    size n hint=1000000
    input x: f32[n]
    output total = sum(abs(x), axes=[0]))"),
            2);
  EXPECT_EQ(OnGpus{.cores = 16}.kernel_count(R"(
    input x: f32[9001, 12]
    output spread = var(x, axes=[0])
    output first = argmin(x, axes=[0]))"),
            2);
}

TEST(SimtReduction, TakesHintsWhoseProductOverflows) {
  const OnGpus gpus{.trials = {{.sizes = {{"m", 7}, {"n", 90}}}}};
  EXPECT_EQ(gpus.kernel_count(R"(
    size m hint=4611686018427387904
    size n hint=4611686018427387904
    input x: f32[m, n]
    output y = var(x))"),
            2);
}

TEST(SimtReduction, ReusesSharedMemoryForManyStates) {
  std::string graph = "input x: f64[200, 64]\n";
  for (int number = 1; number <= 8; ++number) {
    graph += fmt::format("output y{0} = var(mul(x, {0}), axes=[0])\n", number);
  }
  EXPECT_EQ(OnGpus().kernel_count(graph), 1);
}

TEST(SimtReduction, UpdatesWhatItsWholeTeamReads) {
  EXPECT_EQ(OnGpus().kernel_count(R"(
    input x: f32[6, 1500]
    input top: f32[6, 1]
    output y = sub(x, top) reuses=x
    output raised = add(top, amax(x, axes=[1], keepdims=1)) reuses=top)"),
            1);
}

TEST(SimtTranspose, HasNoBankConflictsAndWastesNoSector) {
  for (const std::string_view type : {"bf16", "f32", "f64"}) {
    const std::string graph = fmt::format(R"(
      input a: {0}[128, 192]
      input b: {0}[192, 128]
      output y = add(a, permute(b, axes=[1, 0])))",
                                          type);
    for (const std::string_view gpu : {"sm_90", "gfx942", "gfx1100"}) {
      const sim::Traffic traffic = traffic_of(graph, gpu);
      EXPECT_GT(traffic.shared_passes, 0);
      EXPECT_EQ(traffic.bank_conflicts, 0) << type << " on " << gpu;
      expect_full_accesses(traffic.reads);
      expect_full_accesses(traffic.writes);
    }
    EXPECT_EQ(OnGpus().kernel_count(graph), 1);
  }
}

TEST(SimtTranspose, TurnsLoadsAndStoresOfAnySize) {
  constexpr std::string_view kGraph = R"(
    size n hint=100
    input x: f32[3, n, 45]
    input hidden: bool[3, 45, n]
    kept = select(permute(hidden, axes=[0, 2, 1]), x, 0)
    output y = neg(kept)
    output z = permute(cast(kept, dtype=f16), axes=[0, 2, 1]))";
  EXPECT_THAT(OnGpus().listing(kGraph), HasSubstr("transpose:"));
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 1, 77})}.kernel_count(kGraph), 1);
}

TEST(SimtGather, LoadsWholeRowsAtOnce) {
  constexpr std::string_view kGraph = R"(
    input table: f32[3, 256]
    input ids: i64[40]
    output y = index(table, ids))";
  const sim::Traffic traffic = traffic_of(kGraph, "sm_90");
  EXPECT_EQ(traffic.reads.accesses.at(16), 40 * 256 / 4);
  expect_full_accesses(traffic.writes);
  EXPECT_EQ(OnGpus().kernel_count(kGraph), 1);
}

std::string scatter_of(std::string_view type, int updates, std::string_view call) {
  return fmt::format(R"(
    input x: {0}[50, 8]
    input v: {0}[{1}, 8]
    input i: i64[{1}]
    output y = {2} reuses=x)",
                     type, updates, call);
}

TEST(SimtScatter, AddsAtomicallyWhereTheGpuCan) {
  const OnGpus gpus{.trials = {{.integers_below = 50}}};
  // A narrow integer is widened first, and narrowed again.
  for (const auto& [type, kernels] : {std::pair("f32", 1), {"i64", 1}, {"i16", 3}}) {
    const std::string graph = scatter_of(type, 300, "set_index(x, v, i, combine=add)");
    EXPECT_THAT(gpus.listing(graph), HasSubstr("atomic")) << type;
    EXPECT_EQ(gpus.kernel_count(graph), kernels) << type;
  }
}

TEST(SimtScatter, AddsNarrowFloatsAtomicallyInF32) {
  const OnGpus gpus{.trials = {{.integers_below = 50}}};
  const std::string graph = scatter_of("bf16", 300, "set_index(x, v, i, combine=add)");
  EXPECT_NE(gpus.listing(graph).find("atomic"), std::string::npos);
  EXPECT_EQ(gpus.kernel_count(graph), 3);
}

TEST(SimtScatter, LetsTheLastUpdateWin) {
  const OnGpus gpus{.trials = {{.integers_below = 50}}};
  EXPECT_EQ(gpus.kernel_count(scatter_of("f16", 20, "set_index(x, v, i)")), 1);
  EXPECT_EQ(gpus.kernel_count(scatter_of("f16", 300, "set_index(x, v, i)")), 3);
  EXPECT_EQ(gpus.kernel_count(R"(
    input x: f32[7, 50]
    input v: f32[7, 200]
    input i: i64[7, 200]
    output y = scatter(x, v, i, axis=1) reuses=x)"),
            3);
  const OnGpus stray{.trials = {{.integers_below = 60}}};
  EXPECT_THAT(error_message([&] {
                std::ignore = stray.kernel_count(scatter_of("f16", 300, "set_index(x, v, i)"));
              }),
              HasSubstr("is out of range for axis 0, of size 50"));
}

TEST(SimtScatter, ReadsNoIndexIfItHasNoUpdates) {
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 1, 8})}.kernel_count(R"(
    size n max=8
    input x: f32[50, 8]
    input v: f32[300, n]
    input i: i64[300, n] strides=[1, 0]
    output y = scatter(x, v, i, axis=0) reuses=x)"),
            3);
}

}  // namespace
}  // namespace frit::impl::testing
