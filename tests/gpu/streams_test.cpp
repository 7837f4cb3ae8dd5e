// Launches, their order and their faults, on Frit's streams, on the caller's, and in graphs.
#include <thread>

#include "gpu/driven.hpp"
#include "runtime/stopwatch.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Pointee;

auto is_refused(const std::string& words) {
  return fails_with(Status::InvalidArguments, words);
}

class GpuStreams : public Driven {
 protected:
  void TearDown() override { machine().destroy(native, stand_in::Object::Kind::Stream); }

  void* native = machine().create({.kind = stand_in::Object::Kind::Stream, .device = 1});
};
FRIT_FOR_EACH_VENDOR(GpuStreams);

TEST_P(GpuStreams, ARunIsOnlyQueued) {
  const Shared add = load(chain(3));
  const Tensor y = put({0, 0, 0});
  Stream stream = new_stream();
  const Event end = submit(stream, add, put({1, 2, 3}), y);
  EXPECT_FALSE(end.has_ended());
  EXPECT_THAT(get(y), Each(0));
  end.wait_and_rethrow();
  EXPECT_TRUE(end.has_ended());
  EXPECT_THAT(get(y), ElementsAre(4, 5, 6));
}

TEST_P(GpuStreams, AWarmRunOnATrustingStreamMakesFiveCalls) {
  const Shared add = load(chain(1));
  const std::array rows{put({1}), put({0})};
  Stream wrapped = new_stream({.trusting = true, .native = native});
  const auto calls_of_a_run = [&] {
    machine().call_counts.clear();
    submit(wrapped, add, rows[0], rows[1]);
    machine().advance(*machine().find(native, stand_in::Object::Kind::Stream, 1));
    int count = 0;
    for (const auto& [call, times] : machine().call_counts) count += times;
    return count;
  };
  std::vector<int> counts(200);
  std::ranges::generate(counts, calls_of_a_run);
  // Now and then, one asks which runs are over. HIP's thread has another device current.
  const auto warm = std::span(counts).last(100);
  const int usual = GetParam() == "cuda" ? 5 : 6;
  EXPECT_GE(std::ranges::count(warm, usual), 96);
  EXPECT_LE(std::ranges::max(warm), usual + 3);
}

TEST_P(GpuStreams, NothingIsLaunchedForNoElements) {
  Stream stream = new_stream();
  submit(stream, load(chain(2)), put({}), put({})).wait_and_rethrow();
  EXPECT_EQ(calls("cuLaunchKernel", "hipModuleLaunchKernel"), 0);
}

TEST_P(GpuStreams, EventsOrderRunsAcrossStreamsAndDevices) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0}), put({0}), put({0}), put({0})};
  Stream first = new_stream({.out_of_order = true});
  Stream second = new_stream();
  const Event one = submit(first, add, rows[0], rows[1]);
  const Event two = submit(first, add, rows[1], rows[2], {one});
  second.follow(two);
  const Event three = submit(second, add, rows[2], rows[3]);
  const Event four = submit(first, add, rows[3], rows[4], {three});
  EXPECT_FALSE(one.has_ended());

  Stream(gpu(0), gpu(0), {}).follow(four);
  EXPECT_TRUE(one.has_ended());
  EXPECT_THAT(get(rows[4]), ElementsAre(9));
}

TEST_P(GpuStreams, TheHostsJobsAndAGpusRunsFollowEachOther) {
  const Shared add = load(chain(1));
  const Tensor y = put({0});
  Stream stream = new_stream();
  Numbers seen;
  const Event job = add_job([&] { seen = get(y); }, {submit(stream, add, put({1}), y)}, 2);
  submit(stream, add, put({5}), y, {job});
  EXPECT_THAT(seen, ElementsAre(2));
}

TEST_P(GpuStreams, AnIndexFaultComesAtTheNextWaitOnce) {
  const Shared add = load(chain(2));
  const Tensor y = put({0, 0});
  Stream stream = new_stream();
  const Event failed = submit(stream, add, put({1, -7}), y);
  submit(stream, add, put({-9, 1}), y);
  const Event fine = submit(stream, add, put({1, 1}), y);
  const Event dependent = submit(stream, add, put({2, 2}), y, {failed});

  const auto first_fault = is_refused("lookup0: index -7 is out of range for axis 0 of size 2");
  EXPECT_THAT([&] { stream.wait(); }, first_fault);
  EXPECT_NO_THROW(stream.wait());
  EXPECT_THAT([&] { failed.wait_and_rethrow(); }, first_fault);
  EXPECT_THAT([&] { dependent.wait_and_rethrow(); }, first_fault);
  EXPECT_NO_THROW(fine.wait_and_rethrow());
  for (int run = 0; run < 3; ++run) submit(stream, add, put({1, 1}), y);
  EXPECT_NO_THROW(stream.wait());  // The records that held faults have served again.
}

TEST_P(GpuStreams, TheCallersStreamIsUsedAndNeverWaitedForOrDestroyed) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0})};
  const Event end = [&] {
    Stream wrapped = new_stream({.native = native});
    EXPECT_EQ(wrapped.native(), native);
    return submit(wrapped, add, rows[0], rows[1]);
  }();
  EXPECT_FALSE(end.has_ended());
  machine().advance(*machine().find(native, stand_in::Object::Kind::Stream, 1));
  EXPECT_TRUE(end.has_ended());
  EXPECT_THAT(get(rows[1]), ElementsAre(3));

  Stream by_default = new_stream({.native = std::optional<void*>(nullptr)});
  submit(by_default, add, rows[1], rows[0]);
  machine().advance(*machine().find(nullptr, stand_in::Object::Kind::Stream, 1));
  EXPECT_THAT(get(rows[0]), ElementsAre(5));
}

TEST_P(GpuStreams, OnTheCallersStreamTheNextRunReportsAFaultThatNobodyHasSeen) {
  const Shared add = load(chain(1));
  const std::array rows{put({-3}), put({1}), put({0})};
  Stream wrapped = new_stream({.native = native});
  submit(wrapped, add, rows[0], rows[2]).wait();
  EXPECT_THAT([&] { submit(wrapped, add, rows[1], rows[2]); }, is_refused("index -3"));
  EXPECT_THAT([&] { submit(wrapped, add, rows[0], rows[2]).wait_and_rethrow(); },
              is_refused("index -3"));
  EXPECT_NO_THROW(submit(wrapped, add, rows[1], rows[2]).wait_and_rethrow());

  submit(wrapped, add, rows[0], rows[2]);
  machine().advance(*machine().find(native, stand_in::Object::Kind::Stream, 1));
  EXPECT_THAT([&] { submit(wrapped, add, rows[1], rows[2]); }, is_refused("index -3"));
}

TEST_P(GpuStreams, WhatAGpusStreamCannotBeIsRefused) {
  EXPECT_THAT([&] { new_stream({.out_of_order = true, .native = native}); },
              is_refused("out_of_order"));
  EXPECT_THAT([&] { new_stream({.native = std::bit_cast<void*>(uintptr_t{2})}); },
              is_refused("per-thread"));
  EXPECT_THAT([&] { new_stream({.pool = make_process_pool(1)}); }, is_refused("thread pool"));
  EXPECT_THAT([&] { return new_stream({.out_of_order = true}).native(); }, is_refused("several"));
}

TEST_P(GpuStreams, ACapturedRunReplaysWithMemoryOfItsOwn) {
  const Shared add = load(chain(3));
  const std::array rows{put({1, 2}), put({0, 0}), put({0, 0}), put({})};
  Stream wrapped = new_stream({.profiling = true, .native = native});
  const Event before = submit(wrapped, add, rows[0], rows[1]);

  machine().begin_capture(native);
  const Event first = submit(wrapped, add, rows[0], rows[1], {before});
  {
    const Tensor middle = row(*wrapped.context().allocator, 2);
    submit(wrapped, add, rows[1], middle, {first});
    submit(wrapped, load(chain(1)), rows[3], rows[3]);  // An executable comes and goes.
    submit(wrapped, add, middle, rows[2]);
  }
  const stand_in::Step replay = machine().end_capture(native);

  wrapped.wait();
  EXPECT_THAT(get(rows[2]), Each(0));
  std::vector<Tensor> bystanders;
  for (const int size : {2, 16, 32, 48, 64}) {
    for (int copy = 0; copy < 6; ++copy) bystanders.push_back(put(Numbers(size, 77)));
  }
  replay();
  EXPECT_THAT(get(rows[2]), ElementsAre(10, 11));
  for (const Tensor& bystander : bystanders) EXPECT_THAT(get(bystander), Each(77));
  EXPECT_EQ(wrapped.kernel_times().size(), 3);
  EXPECT_THAT([&] { first.wait_and_rethrow(); }, is_refused("captured"));
}

TEST_P(GpuStreams, EachReplayReportsItsFault) {
  const Shared add = load(chain(1));
  const std::array rows{put({-4}), put({0})};
  Stream wrapped = new_stream({.native = native});
  machine().begin_capture(native);
  submit(wrapped, add, rows[0], rows[1]);
  const stand_in::Step replay = machine().end_capture(native);
  for (int time = 0; time < 2; ++time) {
    EXPECT_NO_THROW(wrapped.wait());
    replay();
    EXPECT_THAT([&] { wrapped.wait(); }, is_refused("index -4"));
  }
}

TEST_P(GpuStreams, WhatWouldSpoilACaptureIsRefused) {
  const Shared add = load(chain(1));
  const std::array rows{put({1}), put({0})};
  Stream wrapped = new_stream({.native = native});
  Stream other = new_stream();
  const Event ended = submit(other, add, rows[0], rows[1]);
  ended.wait();
  const Event running = submit(other, add, rows[0], rows[1]);

  machine().begin_capture(native);
  EXPECT_THAT([&] { wrapped.wait(); }, is_refused("capturing"));
  EXPECT_THAT([&] { wrapped.copy(rows[0], rows[1]); }, is_refused("capturing"));
  if (GetParam() == "cuda") {  // On HIP, finding out spoils the capture too.
    EXPECT_THAT([&] { wrapped.follow(running); }, is_refused("has not ended"));
  }
  const Event captured = submit(wrapped, add, rows[0], rows[1], {ended});
  EXPECT_THAT([&] { other.follow(captured); }, is_refused("another stream"));
  std::ignore = machine().end_capture(native);
}

TEST_P(GpuStreams, ProfilingTimesEachKernelOfTheRunsThatEndWell) {
  const Shared add = load(chain(2));
  const Tensor y = put({0});
  Stream stream = new_stream({.profiling = true});
  for (const int number : {1, -1, 2}) submit(stream, add, put({number}), y);
  EXPECT_THAT(stream.kernel_times(), IsEmpty());
  EXPECT_THROW(stream.wait(), Error);

  // The stand-in's clock moves a quarter of a millisecond for each event.
  const std::vector<const KernelTime*> times = stream.kernel_times();
  ASSERT_EQ(times.size(), 4);
  EXPECT_THAT(times, Each(Pointee(Field(&KernelTime::duration, 250'000))));
  EXPECT_EQ(times[3]->name, "step1");
  EXPECT_EQ(times[1]->start - times[0]->start, 250'000);
  EXPECT_EQ(times[2]->start - times[0]->start, 2'000'000);
  EXPECT_LT(times[3]->start + times[3]->duration, steady_nanoseconds());
  stream.reset_profiling();
  EXPECT_THAT(stream.kernel_times(), IsEmpty());
}

TEST_P(GpuStreams, AnExecutableAndAStreamWaitWhenTheyGo) {
  const std::array rows{put({1}), put({0})};
  Stream wrapped = new_stream({.native = native});
  submit(wrapped, load(chain(2)), rows[0], rows[1]);
  EXPECT_THAT(get(rows[1]), ElementsAre(3));

  const Shared add = load(chain(1));
  {
    Stream own = new_stream({.out_of_order = true});
    submit(own, add, rows[1], rows[0]);
  }
  EXPECT_THAT(get(rows[0]), ElementsAre(4));
}

TEST_P(GpuStreams, ManyThreadsShareAStream) {
  const Shared add = load(chain(3));
  for (const bool is_out_of_order : {false, true}) {
    Stream stream = new_stream({.out_of_order = is_out_of_order});
    const auto count_up = [&](int start) {
      Tensor x = put({start});
      Event end;
      for (int run = 0; run < 25; ++run) {
        const Tensor y = row(*stream.context().allocator, 1);
        end = submit(stream, add, x, y, {end});
        x = y;
      }
      end.wait_and_rethrow();
      EXPECT_THAT(get(x), ElementsAre(start + 75));
    };
    std::vector<std::jthread> threads;
    for (const int start : {0, 1000, 2000}) threads.emplace_back(count_up, start);
  }
}

}  // namespace
}  // namespace frit::impl::testing
