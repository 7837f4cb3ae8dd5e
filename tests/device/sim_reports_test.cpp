// What the simulator reports, and what comes close but is allowed.
#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "device/simulated.hpp"

namespace frit::impl::testing {
namespace {

using lane::Builder;
using lane::Value;
using ::testing::Each;
using ::testing::HasSubstr;
using enum DType;

constexpr const char* kNoReport = "no error";

Value words(Builder& b) {
  return b.shared(0, 4096, I32);
}

/// The report about 64 threads with a buffer of 256 words, which `code` is given with its index.
std::string report_on(const std::function<void(Builder& b, Value thread, Value buffer)>& code,
                      const SimulatedLaunch& launch = {}) {
  std::vector<int32_t> buffer(256);
  return launch.report([&](Builder& b) { code(b, b.thread_index(), b.buffer(0, I32)); }, buffer);
}

TEST(SimulatorReports, TwoWritesToSharedMemory) {
  EXPECT_EQ(report_on([](Builder& b, Value t, Value) { store(words(b), t >> 1, t); }),
            "the simulator stopped block 0 at store 1: a race: thread 1 writes byte 0 of shared "
            "memory, which thread 0 wrote with no barrier between");
}

TEST(SimulatorReports, AReadAndAWriteInEitherOrderEvenWithinAWave) {
  const auto rotate_twice = [](int missing_barrier) {
    return report_on([&](Builder& b, Value t, Value out) {
      for (int barrier = 0; barrier < 4;) {
        store(words(b), t, t);
        if (barrier++ != missing_barrier) b.barrier();
        store(out, t, load(words(b), t ^ 1));
        if (barrier++ != missing_barrier) b.barrier();
      }
    });
  };
  EXPECT_THAT(rotate_twice(0), HasSubstr("thread 0 reads byte 4 of shared memory, which nothing"));
  EXPECT_THAT(rotate_twice(1), HasSubstr("1 reads byte 0 of shared memory, which thread 0 wrote"));
  EXPECT_THAT(rotate_twice(2), HasSubstr("1 writes byte 4 of shared memory, which thread 0 read"));
  EXPECT_EQ(rotate_twice(3), kNoReport);
}

TEST(SimulatorReports, AWriteByTheLastOfSeveralReaders) {
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) {
                store(words(b), t, t);
                b.barrier();
                store(out, t, load(words(b), like(t, 63)));
                only_if(equal(t, 63), [&] { store(words(b), t, t); });
              }),
              HasSubstr("thread 63 writes byte 252 of shared memory, which thread 62 read"));
}

TEST(SimulatorReports, SharedMemoryByteByByte) {
  const auto read_words = [](int written_bytes) {
    return report_on([&](Builder& b, Value t, Value out) {
      only_if(t < written_bytes, [&] { store(b.shared(0, 64, U8), t, cast(t, U8)); });
      b.barrier();
      store(out, t, load(words(b), t & 15));
    });
  };
  EXPECT_EQ(read_words(64), kNoReport);
  EXPECT_THAT(read_words(63), HasSubstr("reads byte 63 of shared memory, which nothing wrote"));
}

TEST(SimulatorReports, WhatAnEarlierBlockLeftInSharedMemory) {
  const auto code = [](Builder& b, Value t, Value out) {
    only_if(equal(b.block_index(), 0), [&] { store(words(b), t, t); });
    store(out, t, load(words(b), t));
  };
  EXPECT_THAT(report_on(code, {.blocks = 2}), HasSubstr("block 1 at load 1: thread 0 reads"));
}

/// Each thread copies a word, does `between`, and reads that of the thread `distance` away.
std::string report_on_copy(const ThreadCode& between, int distance) {
  return report_on([&](Builder& b, Value t, Value buffer) {
    b.copy_async({words(b), t}, {buffer, t}, 4, t >= 0);
    between(b);
    store(buffer, t + 64, load(words(b), t ^ distance));
  });
}

TEST(SimulatorReports, CopiesThatHaveNotArrived) {
  const auto await = [](bool commits, int pending, bool meets) {
    return [=](Builder& b) {
      if (commits) b.commit_copies();
      b.await_copies(pending);
      if (meets) b.barrier();
    };
  };
  EXPECT_EQ(report_on_copy(await(true, 0, false), 0), kNoReport);
  EXPECT_EQ(report_on_copy(await(true, 0, true), 1), kNoReport);
  EXPECT_THAT(report_on_copy(await(true, 1, true), 0), HasSubstr("has awaited its copy"));
  EXPECT_THAT(report_on_copy(await(false, 0, true), 0), HasSubstr("has awaited its copy"));
  EXPECT_THAT(report_on_copy(await(true, 0, false), 1), HasSubstr("of shared memory"));
  const auto awaits_after_barrier = [&](Builder& b) {
    b.barrier();
    await(true, 0, false)(b);
    std::ignore = b.exchange(b.thread_index(), 1);
  };
  EXPECT_THAT(report_on_copy(awaits_after_barrier, 1), HasSubstr("a race"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value in) {
                b.copy_async({words(b), t}, {in, t}, 4, t >= 0);
              }),
              HasSubstr("thread 0 ends without having awaited its copy"));
}

TEST(SimulatorReports, StrayAccessesBeforeTheyHappen) {
  std::array<int32_t, 66> memory{};
  std::span inner = std::span(memory).subspan(1, 64);
  const auto store_at = [&](int64_t shift) {
    return SimulatedLaunch{}.report(
        [&](Builder& b) {
          const Value t = b.thread_index();
          store(b.buffer(0, I32), cast(t, I64) + shift, t + 1);
        },
        inner);
  };
  EXPECT_EQ(store_at(1),
            "the simulator stopped block 0 at store 1: a stray access: thread 63 writes 4 bytes at "
            "byte 256 of buffer 0, which reaches from 0 to 256");
  EXPECT_THAT(store_at(-1), HasSubstr("thread 0 writes 4 bytes at byte -4"));
  EXPECT_THAT(store_at(int64_t{1} << 40), HasSubstr("a stray access"));
  EXPECT_THAT((std::array{memory.front(), memory.back()}), Each(0));
  EXPECT_EQ(store_at(0), kNoReport);
}

TEST(SimulatorReports, StrayAccessesOfEveryKind) {
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) { store(b.shared(16, 252, I32), t, t); }),
              HasSubstr("byte 252 of the shared region at 16, which reaches from 0 to 252"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) { store(b.shared(4000, 256, I32), t, t); }),
              HasSubstr("whose 256 bytes are not within the block's 4096"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) {
                store(out, t, load(b.table(I32, {1, 2, 3}), t));
              }),
              HasSubstr("thread 3 reads 4 bytes at byte 12 of a table"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) { store(b.buffer(1, I32), t, t); }),
              HasSubstr("buffer 1, which is not an argument"));
  EXPECT_THAT(
      report_on([](Builder&, Value t, Value out) { store(out, t, t); }, {.is_read_only = {true}}),
      HasSubstr("buffer 0, which is read-only"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) { b.atomic(Op::Add, {out, t * 5}, t); }),
              HasSubstr("at atomic 1: a stray access: thread 52"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) { store(b.fault_record(), t, b.index(1)); }),
              HasSubstr("a torn access"));
}

TEST(SimulatorReports, MisalignedAccesses) {
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) { store(out, t * 2, b.splat(t, 4)); }),
              HasSubstr("a misaligned access: thread 1 writes 16 bytes at byte 8 of buffer 0"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) {
                store(b.shared(4, 512, I32), t * 2, b.splat(t, 2));
              }),
              HasSubstr("of the shared region at 4, 4 past a multiple of 8"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value in) {
                b.copy_async({words(b), t * 4}, {in, t + 1}, 16, t >= 0);
              }),
              HasSubstr("at copy_async 1: a misaligned access: thread 0 reads"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value in) {
                b.copy_async({words(b), t * 4}, {in, t + 1}, 16, t > 100);
              }),
              HasSubstr("a misaligned access"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) {
                store(out, t, bitcast(b.load_matrices({words(b), t + 2}, 1, false), I32));
              }),
              HasSubstr("at load_matrices 1: a misaligned access"));
}

TEST(SimulatorReports, DivergentBarriers) {
  const auto meet_below = [](int limit) {
    return report_on([&](Builder& b, Value t, Value) { only_if(t < limit, [&] { b.barrier(); }); });
  };
  EXPECT_THAT(
      meet_below(5),
      HasSubstr("a divergent barrier: thread 0 waits at barrier 1, but thread 5 has ended"));
  EXPECT_THAT(meet_below(32), HasSubstr("but thread 32 has ended"));
  EXPECT_EQ(meet_below(64), kNoReport);
  EXPECT_THAT(report_on([](Builder& b, Value t, Value) {
                only_if(t < 32, [&] { b.barrier(); });
                only_if(t >= 32, [&] { b.barrier(); });
              }),
              HasSubstr("thread 0 waits at barrier 1, but thread 32 waits at barrier 2"));
}

TEST(SimulatorReports, DivergentWaves) {
  const auto first_half = [](Builder& b, Value t, Value out) {
    only_if(t < 32, [&] { store(out, t, b.exchange(t, 1)); });
  };
  EXPECT_EQ(report_on(first_half), kNoReport);
  EXPECT_THAT(report_on(first_half, {.target = "gfx942"}),
              HasSubstr("a divergent exchange: thread 0 waits at exchange 1, but thread 32 has"));
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) { store(out, t, b.exchange(t, 32)); }),
              HasSubstr("lane 32 is not in a wave of 32"));
}

// A GPU would pair the lanes by where they are in the loop, not by how often they have come by.
TEST(SimulatorReports, LanesThatMeetInDifferentIterations) {
  EXPECT_THAT(report_on([](Builder& b, Value t, Value out) {
                repeat(like(t, 2), [&](Value step) {
                  only_if(equal(step, t & 1), [&] { store(out, t, b.exchange(t, 1)); });
                });
              }),
              HasSubstr("but thread 1 waits at exchange 1 in another iteration"));
  EXPECT_EQ(report_on([](Builder& b, Value t, Value out) {
              b.loop({t, 64 + (t & 32) + (t & 31), 32}, {}, [&](Value i, const lane::Values&) {
                store(out, i, b.exchange(t, 1));
                return lane::Values{};
              });
              b.barrier();
            }),
            kNoReport);
}

TEST(SimulatorReports, RacesInAnUpdateInPlace) {
  const auto update = [](int distance, bool meets) {
    const auto code = [&](Builder& b, Value t, Value data) {
      const Value i = (b.block_index() * 64) + t;
      const Value other = load(data, i + distance);
      if (meets) b.barrier();
      store(data, i, other);
    };
    return report_on(code, {.blocks = distance < 64 ? 1 : 2});
  };
  EXPECT_EQ(update(0, false), kNoReport);
  EXPECT_EQ(update(1, true), kNoReport);
  EXPECT_THAT(
      update(1, false),
      HasSubstr("thread 1 of block 0 writes byte 4 of buffer 0, which thread 0 of block 0"));
  EXPECT_THAT(update(64, true), HasSubstr("a race in a buffer changes the result"));
}

TEST(SimulatorReports, NoRaceWhoseValueIsDropped) {
  std::vector<int32_t> data(50, 7);
  std::array<int32_t, 1> total{};
  SimulatedLaunch{.blocks = 2, .workers = 2}.run(
      [](Builder& b) {
        const Value i = (b.block_index() * 64) + b.thread_index();
        const Value old = load(b.buffer(0, I32), min(i, 49));
        only_if(i < 50, [&] {
          store(b.buffer(0, I32), i, old + 1);
          b.atomic(Op::Add, {b.buffer(1, I32), b.index(0)}, old);
        });
      },
      data, total);
  EXPECT_THAT(data, Each(8));
  EXPECT_THAT(total, Each(350));
}

TEST(SimulatorReports, AWriteToWhatAReadOnlyBufferAlsoNames) {
  std::vector<int32_t> data(64);
  const auto code = [](Builder& b) {
    store(b.buffer(1, I32), b.thread_index(), load(b.buffer(0, I32), b.thread_index()));
  };
  EXPECT_EQ(SimulatedLaunch{}.report(code, data, data), kNoReport);
  EXPECT_THAT((SimulatedLaunch{.is_read_only = {true, false}}.report(code, data, data)),
              HasSubstr("read as if nothing wrote it"));
}

TEST(SimulatorReports, DivisionsThatWouldTrapOnTheHost) {
  EXPECT_THAT(report_on([](Builder&, Value t, Value out) { store(out, t, 7 % (t - 9)); }),
              HasSubstr("thread 9 divides by zero"));
  EXPECT_THAT(report_on([](Builder&, Value t, Value out) {
                store(out, t, std::numeric_limits<int32_t>::min() / (t - 64));
              }),
              HasSubstr("thread 63 divides by zero, or the least integer by -1"));
}

TEST(SimulatorReports, TheFirstBlockThatFailsWhoeverRanIt) {
  const auto code = [](Builder& b, Value t, Value out) { store(out, b.block_index(), t); };
  EXPECT_THAT(report_on(code, {.blocks = 1000, .workers = 4}), HasSubstr("stopped block 256 "));
}

TEST(SimulatorReports, LaunchesBeyondTheLimitsOfTheTarget) {
  const auto nothing = [](Builder&, Value, Value) {};
  EXPECT_THAT(report_on(nothing, {.threads = 1056}), HasSubstr("up to 1024 threads"));
  EXPECT_THAT(report_on(nothing, {.target = "gfx942", .threads = 96}), HasSubstr("waves of 64"));
  EXPECT_EQ(report_on(nothing, {.shared_bytes = 100'000}), kNoReport);
  EXPECT_THAT(report_on(nothing, {.target = "sm_75", .shared_bytes = 100'000}),
              HasSubstr("at most 65536 bytes of shared memory, but asks for 100000"));
  EXPECT_THAT(report_on(nothing, {.blocks = int64_t{1} << 31}), HasSubstr("2147483647 blocks"));
  EXPECT_THAT(report_on(nothing, {.target = "gfx942", .blocks = 1 << 26}),
              HasSubstr("at most 67108863 blocks of 64 threads"));
  const auto copy = [](Builder& b, Value t, Value in) {
    b.copy_async({words(b), t}, {in, t}, 4, t >= 0);
  };
  EXPECT_THAT(report_on(copy, {.target = "sm_75"}), HasSubstr("sm_75 has no asynchronous copies"));
}

}  // namespace
}  // namespace frit::impl::testing
