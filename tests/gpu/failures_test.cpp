// Loading kernels, their limits, and a driver that fails.
#include <set>

#include "gpu/driven.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

class GpuFailures : public Driven {
 protected:
  /// Makes every kind of call, and gives the result.
  Numbers use_everything() {
    Program program = chain(2);
    program.launches[1].shared_bytes = 60'000;
    const Shared add = load(program);
    const std::array rows{put({1}), put({0})};
    Stream first = new_stream({.profiling = true});
    Stream second = new_stream();
    const Event end = submit(first, add, rows[0], rows[1]);
    submit(second, add, rows[1], rows[0], {end}).wait_and_rethrow();
    first.wait();
    EXPECT_EQ(first.kernel_times().size(), 2);
    return get(rows[0]);
  }
};
FRIT_FOR_EACH_VENDOR(GpuFailures);

TEST_P(GpuFailures, EqualCodeIsLoadedOnce) {
  load(chain(1));
  Program program = chain(2);
  program.kernels.push_back(code("increment, spelled otherwise"));
  load(program);
  EXPECT_EQ(calls("cuModuleLoadDataEx", "hipModuleLoadData"), 2);
}

TEST_P(GpuFailures, CodeThatTheDriverRefusesIsAnErrorWithItsLog) {
  Program program = chain(1);
  program.kernels.push_back(code("nonsense"));
  const std::string log = GetParam() == "cuda" ? ": line 1: bad PTX" : "";
  EXPECT_THAT([&] { load(program); },
              fails_with(Status::RuntimeError, "INVALID_IMAGE (218)" + log));
  program.target = find_target("gfx1100");
  EXPECT_THAT([&] { load(program); },
              fails_with(Status::Unimplemented, "cannot run code for gfx1100"));
}

TEST_P(GpuFailures, ALaunchMayHaveAllTheSharedMemoryAndNoMore) {
  const std::array rows{put({1}), put({0})};
  Stream stream = new_stream();
  Program program = chain(1);
  program.launches[0].shared_bytes = gpu().target().gpu->shared_bytes;
  for (int run = 0; run < 2; ++run) submit(stream, load(program), rows[0], rows[1]);
  EXPECT_EQ(machine().call_counts["cuFuncSetAttribute"], GetParam() == "cuda" ? 1 : 0);

  ++program.launches[0].shared_bytes;
  EXPECT_THAT([&] { submit(stream, load(program), rows[0], rows[1]); },
              fails_with(Status::RuntimeError, "bytes of shared memory"));
}

TEST_P(GpuFailures, AGridThatIsTooLargeIsAnError) {
  Program program = chain(2);
  program.launches[1].tasks = GetParam() == "cuda" ? int64_t{1} << 31 : int64_t{1} << 26;
  Stream stream = new_stream();
  EXPECT_THAT([&] { submit(stream, load(program), put({1}), put({0})); },
              fails_with(Status::RuntimeError, "cannot launch step1 on " + name() + ": it needs"));
}

TEST_P(GpuFailures, ADeviceThatHasCrashedFailsEveryWait) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0})};
  Stream stream = new_stream();
  const Event end = submit(stream, add, rows[0], rows[1]);
  machine().sticky_failure = stand_in::IllegalAddress;
  const auto crashed = fails_with(Status::RuntimeError, "failed with ILLEGAL_ADDRESS (700)");
  EXPECT_THAT([&] { end.wait_and_rethrow(); }, crashed);
  for (int time = 0; time < 2; ++time) EXPECT_THAT([&] { stream.wait(); }, crashed);
}

TEST_P(GpuFailures, EachCallMayFailWithoutALeakOrAWrongResult) {
  std::set<std::string> failed_calls;
  for (int victim = 0, count = 1; victim < count; ++victim) {
    SCOPED_TRACE(victim);
    count = 0;
    machine().inject = [&](const std::string& call) {
      if (count++ != victim) return stand_in::Success;
      failed_calls.insert(call);
      return victim % 2 == 0 ? stand_in::Unknown : stand_in::OutOfMemory;
    };
    try {
      EXPECT_THAT(use_everything(), ElementsAre(5));
    } catch (const Error& error) {
      EXPECT_THAT(error.status(), ::testing::AnyOf(Status::RuntimeError, Status::OutOfMemory));
      EXPECT_GT(count++, victim) << error.what();
    }
    close();
    open();
    if (HasFailure()) return;
  }
  EXPECT_THAT(failed_calls,
              IsSupersetOf({GetParam() == "cuda" ? "cuEventElapsedTime" : "hipEventElapsedTime"}));
  EXPECT_GE(failed_calls.size(), 17);
}

}  // namespace
}  // namespace frit::impl::testing
