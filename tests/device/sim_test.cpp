// What the simulator computes and counts.
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "device/cpu/cpu_device.hpp"
#include "device/simulated.hpp"

namespace frit::impl::testing {
namespace {

using lane::Builder;
using lane::Value;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using enum DType;

std::vector<int32_t> counting(size_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Simulator, IsADeviceOfItsOwnForEachGpu) {
  const Device& device = sim_device(find_target("gfx942"));
  EXPECT_EQ(device.name(), "sim:gfx942");
  EXPECT_EQ(&sim_device(device.target()), &device);
  EXPECT_TRUE(device.can_run(device.target()));
  EXPECT_FALSE(device.can_run(find_target("gfx942")));
  EXPECT_FALSE(device.can_run(sim_device(find_target("sm_90")).target()));
  EXPECT_FALSE(device.can_run(host_target()));
  EXPECT_FALSE(cpu_device().can_run(device.target()));
  EXPECT_THAT(error_message([] { std::ignore = sim_device(find_target("avx2")); }),
              HasSubstr("only a GPU can be simulated, and avx2 is a CPU"));
}

TEST(Simulator, RunsEveryThreadOfEveryBlock) {
  for (const int workers : {1, 3}) {
    std::vector<int32_t> out(1024, -1);
    SimulatedLaunch{.blocks = 8, .threads = 128, .workers = workers, .sizes = {7, 1000}}.run(
        [](Builder& b) {
          const Value i = (b.block_index() * 128) + b.thread_index();
          only_if(i < cast(b.size(1), I32), [&] { store(b.buffer(0, I32), i, i); });
        },
        out);
    std::vector<int32_t> expected = counting(1000);
    expected.resize(1024, -1);
    EXPECT_EQ(out, expected);
  }
}

TEST(Simulator, TakesScalarsTablesAndBuffersThatReachBackwards) {
  std::vector<float> out(64);
  SimulatedLaunch{}.run_at(
      [](Builder& b) {
        const Value entry = load(b.table(I32, {1, 10}), b.thread_index() & 1);
        store(b.buffer(1, F32), -b.thread_index(), cast(entry, F32) * b.host_scalar(0, F32));
      },
      {std::bit_cast<void*>(uint64_t{std::bit_cast<uint32_t>(1.5F)}), &out.back()},
      {{}, std::as_writable_bytes(std::span(out))});
  for (size_t i = 0; i < out.size(); ++i) EXPECT_EQ(out[i], i % 2 == 0 ? 15 : 1.5) << i;
}

TEST(Simulator, GivesTheFaultThatAKernelRecords) {
  const Fault fault = SimulatedLaunch{.blocks = 4, .workers = 2}.run([](Builder& b) {
    only_if(equal(b.block_index(), 2) & equal(b.thread_index(), 9), [&] {
      store(b.fault_record(), b.index(0), b.vector(std::array{b.index(3), b.index(-77)}));
    });
  });
  EXPECT_EQ(fault.check, 3);
  EXPECT_EQ(fault.index, -77);
}

TEST(Simulator, PassesValuesThroughSharedMemoryAtBarriers) {
  std::vector<int32_t> data(size_t{5} * 1024);
  SimulatedLaunch{.blocks = 5, .threads = 1024, .workers = 2}.run(
      [](Builder& b) {
        const Value t = b.thread_index();
        const Value i = (b.block_index() * 1024) + t;
        const Value shared = b.shared(0, 4096, I32);
        const auto rotate = [&](Value, const lane::Values& carried) {
          store(shared, t, carried[0]);
          b.barrier();
          const Value next = load(shared, (t + 100) & 1023);
          b.barrier();
          return lane::Values{next};
        };
        store(b.buffer(0, I32), i, b.loop({like(t, 0), like(t, 3)}, {i}, rotate)[0]);
      },
      data);
  for (int i = 0; i < std::ssize(data); ++i) ASSERT_EQ(data[i], (i & ~1023) + ((i + 300) & 1023));
}

TEST(Simulator, ExchangesWithinTheWavesOfItsTarget) {
  for (const auto& [target, wave] : {std::pair{"sm_75", 32}, {"gfx942", 64}, {"gfx1100", 32}}) {
    std::vector<double> sums(128);
    SimulatedLaunch{.target = target, .threads = 128}.run(
        [lanes = wave](Builder& b) {
          Value sum = cast(b.thread_index(), F64) + 0.1;
          for (int mask = 1; mask < lanes; mask *= 2) sum = sum + b.exchange(sum, mask);
          store(b.buffer(0, F64), b.thread_index(), sum);
        },
        sums);
    for (int t = 0; t < 128; ++t) {
      const int first = t - (t % wave);
      EXPECT_NEAR(sums[t], wave * (first + ((wave - 1) / 2.0) + 0.1), 1e-9) << target;
    }
  }
}

TEST(Simulator, UpdatesAtomicallyAcrossWorkers) {
  std::array<int32_t, 3> integers{};
  std::array<float, 1> total{};
  SimulatedLaunch{.blocks = 2000, .workers = 4}.run(
      [](Builder& b) {
        const Value centred = b.block_index() - b.thread_index();
        b.atomic(Op::Add, {b.buffer(0, I32), b.index(0)}, like(centred, 1));
        b.atomic(Op::Min, {b.buffer(0, I32), b.index(1)}, centred);
        b.atomic(Op::Max, {b.buffer(0, I32), b.index(2)}, centred);
        b.atomic(Op::Add, {b.buffer(1, F32), b.index(0)}, cast(like(centred, 2), F32));
      },
      integers, total);
  EXPECT_THAT(integers, ElementsAre(128'000, -63, 1999));
  EXPECT_THAT(total, ElementsAre(256'000));
}

TEST(Simulator, CopiesInGroupsAndWritesZerosWhereTheConditionFails) {
  std::vector<int32_t> in = counting(400);
  std::vector<int32_t> out(512, -1);
  SimulatedLaunch{}.run(
      [](Builder& b) {
        const Value shared = b.shared(16, 2048, I32);
        const Value own = b.thread_index() * 4;
        for (const int first : {0, 256}) {
          b.copy_async({shared, own + first}, {b.buffer(0, I32), own + first}, 16,
                       own + first < 400);
          b.commit_copies();
        }
        for (const int first : {0, 256}) {
          b.await_copies(first == 0 ? 1 : 0);
          b.barrier();
          const Value other = first + 252 - own;
          store(b.buffer(1, I32), other, load(shared, other, 4));
        }
      },
      in, out);
  in.resize(512, 0);
  EXPECT_EQ(out, in);
}

TEST(Simulator, FillsNewMemoryWithOnes) {
  const Memory memory = sim_device(find_target("sm_90")).allocate(100);
  EXPECT_THAT(std::vector(memory.get(), memory.get() + 100), Each(std::byte{0xff}));
}

/// Of one wave that loads `lanes` floats every `stride`, and stores them densely.
sim::Traffic traffic_of_copy(int lanes, int stride) {
  struct alignas(sim::kSectorBytes) Floats : std::array<float, 1024> {};
  Floats in{};
  Floats out{};
  return count_traffic([&] {
    SimulatedLaunch{.blocks = 2, .threads = 32, .workers = 2}.run(
        [&](Builder& b) {
          const Value i = (b.block_index() * 32) + b.thread_index();
          store(b.buffer(1, F32), i * lanes, load(b.buffer(0, F32), i * stride, lanes));
        },
        in, out);
  });
}

TEST(Simulator, CountsTheWidthsAndSectorsOfGlobalAccesses) {
  const sim::Traffic wide = traffic_of_copy(4, 4);
  EXPECT_THAT(wide.reads.accesses, ElementsAre(Pair(16, 64)));
  EXPECT_EQ(wide.reads.requests, 2);
  EXPECT_EQ(wide.reads.sectors * sim::kSectorBytes, wide.reads.bytes());

  const sim::Traffic strided = traffic_of_copy(1, 8);
  EXPECT_THAT(strided.writes.accesses, ElementsAre(Pair(4, 64)));
  EXPECT_EQ(strided.reads.sectors, 64);
  EXPECT_EQ(strided.writes.sectors, 8);
  EXPECT_EQ(traffic_of_copy(1, 0).reads.sectors, 2);
}

/// Of one wave that stores `lanes` floats every `stride`.
std::pair<int64_t, int64_t> passes_and_conflicts(int lanes, int stride, const char* target) {
  const int threads = find_target(target).gpu->wave_size;
  const sim::Traffic traffic = count_traffic([&] {
    SimulatedLaunch{.target = target, .threads = threads, .shared_bytes = 16384}.run(
        [&](Builder& b) {
          store(b.shared(0, 16384, F32), b.thread_index() * stride,
                b.splat(cast(b.thread_index(), F32), lanes));
        });
  });
  return {traffic.shared_passes, traffic.bank_conflicts};
}

TEST(Simulator, CountsBankConflicts) {
  EXPECT_THAT(passes_and_conflicts(1, 1, "sm_90"), Pair(1, 0));
  EXPECT_THAT(passes_and_conflicts(1, 2, "sm_90"), Pair(1, 1));
  EXPECT_THAT(passes_and_conflicts(1, 32, "sm_90"), Pair(1, 31));
  EXPECT_THAT(passes_and_conflicts(1, 33, "sm_90"), Pair(1, 0));
  EXPECT_THAT(passes_and_conflicts(4, 4, "sm_90"), Pair(4, 0));
  EXPECT_THAT(passes_and_conflicts(4, 32, "sm_90"), Pair(4, 28));
  EXPECT_THAT(passes_and_conflicts(4, 36, "sm_90"), Pair(4, 0));
  EXPECT_THAT(passes_and_conflicts(1, 1, "gfx942"), Pair(2, 0));
}

}  // namespace
}  // namespace frit::impl::testing
