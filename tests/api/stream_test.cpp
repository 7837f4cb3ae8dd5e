// Out-of-order and profiling streams, and the caller's threads, memory and workspace. A test holds
// runs up inside its own callbacks, so none depends on how long anything takes.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <latch>
#include <memory_resource>
#include <thread>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using enum stream::flags;

/// Elements enough for a kernel to be split among all of a pool's threads.
constexpr int64_t kLarge = 1 << 20;

/// Calls `before`, and then performs the tasks itself, the last one first.
struct Pool {
  [[nodiscard]] int thread_count() const { return threads; }
  void parallel_for(int count, task_set tasks) {
    before();
    task_count += count;
    for (int index = count - 1; index >= 0; --index) tasks(index);
  }

  int threads = 3;
  std::function<void()> before = [] {};
  std::atomic<int> task_count = 0;
};

/// Counts what it gives.
struct Memory {
  void* allocate(size_t bytes, size_t alignment) {
    before();
    ++allocations;
    bytes_in_use += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void deallocate(void* data, size_t bytes, size_t alignment) {
    std::pmr::new_delete_resource()->deallocate(data, bytes, alignment);
    bytes_in_use -= bytes;
  }

  std::function<void()> before = [] {};
  std::atomic<int> allocations = 0;
  std::atomic<size_t> bytes_in_use = 0;
};

/// The value that all the elements of a row share, or else -1.
float uniform_value(const tensor& row) {
  const float* data = row.data<float>();
  const bool uniform = std::equal(data + 1, data + row.shape()[0], data);
  return uniform ? data[0] : -1;
}

class Streams : public ::testing::Test {
 protected:
  void SetUp() override { alarm(120); }  // A hang ends as a failure.
  void TearDown() override { alarm(0); }

  /// y = 2 * x + 1. Unfused, it has two kernels and so needs a workspace.
  executable affine(const compile_options& options = {}) {
    graph g;
    g.output("y", 2 * g.input("x", dtype::f32, {g.symbol("n")}) + 1);
    return {cpu, g, options};
  }

  /// Submits a run that fails, since it looks for `position` in a table of four.
  submission fail_at(int64_t position, const stream& queue, const run_options& options = {}) {
    graph g;
    const value table = g.input("table", dtype::f32, {4});
    g.output("y", index(table, g.input("ids", dtype::i64, {1})));
    const tensor ids(cpu, dtype::i64, {1});
    *ids.data<int64_t>() = position;
    return executable(cpu, g).submit(queue, {filled(4, 0), ids}, options);
  }

  tensor filled(int64_t size, float number) {
    tensor row(cpu, dtype::f32, {size});
    std::fill_n(row.data<float>(), size, number);
    return row;
  }

  /// Its runs over `kLarge` elements wait until `gate` opens.
  stream gated_stream() {
    pool.before = [this] { gate.wait(); };
    return {cpu, out_of_order, pool};
  }

  Memory memory;
  Pool pool;
  std::latch gate{1};
  engine cpu{engine::kind::cpu, 0, memory};
};

TEST_F(Streams, IndependentRunsOverlap) {
  const executable program = affine({.fusion = false});
  const std::array x{filled(kLarge, 1), filled(kLarge, 2)};
  const std::array y{filled(kLarge, 0), filled(kLarge, 0)};
  std::latch both(2);
  memory.before = [&] { both.arrive_and_wait(); };  // Each run allocates its workspace.

  stream queue(cpu, out_of_order);
  program.run_into(queue, {x[0]}, {y[0]});
  program.run_into(queue, {x[1]}, {y[1]});
  queue.wait();
  EXPECT_EQ(uniform_value(y[0]), 3);
  EXPECT_EQ(uniform_value(y[1]), 5);
}

TEST_F(Streams, OnlyEventsOrderRuns) {
  const executable program = affine();
  stream held = gated_stream();
  stream other(cpu, out_of_order);
  const submission first = program.submit(held, {filled(kLarge, 1)});
  const submission second = program.submit(other, first.outputs, {.after = {first.done}});
  const submission unrelated = program.submit(held, {filled(4, 5)});

  unrelated.done.wait();
  EXPECT_EQ(uniform_value(unrelated.outputs[0]), 11);
  EXPECT_FALSE(first.done.has_ended());
  EXPECT_FALSE(second.done.has_ended());

  gate.count_down();
  const stream direct(cpu, in_order, pool);
  const submission third = program.submit(direct, second.outputs, {.after = {second.done}});
  EXPECT_TRUE(third.done.has_ended());
  EXPECT_EQ(uniform_value(third.outputs[0]), 15);
}

TEST_F(Streams, ManyThreadsBuildLatticesOfRunsOnOneStream) {
  graph g;
  const dim n = g.symbol("n");
  const value a = g.input("a", dtype::f32, {n});
  g.output("y", a + g.input("b", dtype::f32, {n}));
  const executable add(cpu, g);
  stream queue(cpu, out_of_order | profiling);
  const auto fibonacci = [&](int64_t size) {
    submission older = add.submit(queue, {filled(size, 0), filled(size, 1)});
    submission newer = older;
    for (int term = 3; term <= 30; ++term) {
      older = std::exchange(newer, add.submit(queue, {older.outputs[0], newer.outputs[0]},
                                              {.after = {older.done, newer.done}}));
    }
    queue.wait();
    EXPECT_EQ(uniform_value(newer.outputs[0]), 832040);
  };
  {
    std::vector<std::jthread> threads;
    for (const int64_t size : {1, 100, 200'000, 300'000}) threads.emplace_back(fibonacci, size);
  }
  EXPECT_EQ(get_kernel_times(queue).size(), 4 * 29);
  EXPECT_EQ(memory.bytes_in_use, 0);
}

TEST_F(Streams, TheFirstFailureSurfacesAtWaitOnce) {
  const executable program = affine();
  stream queue = gated_stream();
  const submission held = program.submit(queue, {filled(kLarge, 1)});
  const submission first = fail_at(7, queue, {.after = {held.done}});
  const submission sooner = fail_at(9, queue);
  EXPECT_THAT([&] { sooner.done.wait(); }, fails_with(frit_invalid_arguments, "index 9"));

  gate.count_down();
  EXPECT_THAT([&] { queue.wait(); }, fails_with(frit_invalid_arguments, "index 7 is out of range"));
  EXPECT_EQ(uniform_value(held.outputs[0]), 3);
  EXPECT_NO_THROW(queue.wait());
  EXPECT_THAT([&] { first.done.wait(); }, fails_with(frit_invalid_arguments, "index 7"));
}

TEST_F(Streams, ARunAfterAFailureIsSkippedAndFailsAlike) {
  const executable program = affine();
  const stream source(cpu, out_of_order);
  const run_options options{.outputs = {filled(4, 0)}, .after = {fail_at(7, source).done}};
  const auto fails_alike = fails_with(frit_invalid_arguments, "index 7");

  stream queue(cpu, out_of_order);
  program.submit(queue, {filled(4, 1)}, options);
  EXPECT_THAT([&] { queue.wait(); }, fails_alike);
  EXPECT_THAT([&] { program.submit(stream(cpu), {filled(4, 1)}, options); }, fails_alike);
  EXPECT_EQ(uniform_value(options.outputs[0]), 0);
}

TEST_F(Streams, ArgumentsThatDoNotFitAreRefusedAtOnce) {
  const executable program = affine();
  stream queue(cpu, out_of_order);
  const tensor x = filled(4, 1);
  EXPECT_THAT([&] { program.run_into(queue, {x}, {filled(5, 0)}); },
              fails_with(frit_invalid_shape, "output 'y'"));
  EXPECT_THAT([&] { program.run_into(queue, {x}, {x}); },
              fails_with(frit_invalid_arguments, "overlaps"));
  EXPECT_THAT([&] { program.submit(queue, {x}, {.after = {event()}}); },
              fails_with(frit_invalid_arguments, "empty"));
  EXPECT_NO_THROW(queue.wait());
}

TEST_F(Streams, AQueuedRunKeepsWhatItNeedsAliveAndAStreamWaitsWhenItGoes) {
  stream held = gated_stream();
  const event start = affine().submit(held, {filled(kLarge, 0)}).done;
  const size_t held_bytes = memory.bytes_in_use;

  stream queue(cpu, out_of_order);
  tensor y = affine({.fusion = false})
                 .submit(queue, {filled(100, 4)},
                         {.after = {start}, .workspace = tensor(cpu, dtype::u8, {1000})})
                 .outputs[0];
  cpu = {};
  EXPECT_EQ(memory.bytes_in_use, held_bytes + 400 + 400 + 1000);

  gate.count_down();
  queue = {};
  held = {};
  EXPECT_EQ(uniform_value(y), 9);
  EXPECT_EQ(memory.bytes_in_use, 400);
  y = {};
  EXPECT_EQ(memory.bytes_in_use, 0);
}

TEST_F(Streams, AQueuedRunCopiesTheDescriptionsOfBuffers) {
  const executable program = affine();
  stream queue = gated_stream();
  const std::array rows{filled(kLarge, 1), filled(kLarge, 0)};
  std::array<int64_t, 2> layout{kLarge, 1};
  std::array<frit_buffer_t, 2> buffers{{{rows[0].data(), frit_f32, 1, &layout[0], &layout[1]},
                                        {rows[1].data(), frit_f32, 1, &layout[0], &layout[1]}}};
  EXPECT_EQ(frit_executable_run_buffers(program.get(), queue.get(), 1, &buffers[0], 1, &buffers[1],
                                        0, nullptr),
            frit_success);
  layout = {};
  buffers = {};
  gate.count_down();
  queue.wait();
  EXPECT_EQ(uniform_value(rows[1]), 3);
}

TEST_F(Streams, AQueuedRunCopiesItsScalars) {
  graph g;
  const value x = g.input("x", dtype::f32, {4});
  g.output("y", x * g.scalar_input("alpha", dtype::f32));
  const executable scale(cpu, g);
  stream queue = gated_stream();
  const event start = affine().submit(queue, {filled(kLarge, 0)}).done;

  float alpha = 3;
  const submission scaled =
      scale.submit(queue, {filled(4, 2), tensor::wrap(cpu, &alpha, {})}, {.after = {start}});
  alpha = 0;
  gate.count_down();
  queue.wait();
  EXPECT_EQ(uniform_value(scaled.outputs[0]), 6);
}

TEST_F(Streams, ABadIndexAndAnOverlapHaveCausesOfTheirOwn) {
  const auto has_cause = [](frit_cause_t cause) {
    return ::testing::Throws<error>(Field(&error::cause, cause));
  };
  const executable program = affine();
  stream queue(cpu, out_of_order);
  const tensor x = filled(4, 1);
  EXPECT_THAT([&] { fail_at(7, stream(cpu)); }, has_cause(frit_cause_index_out_of_range));
  fail_at(7, queue);
  EXPECT_THAT([&] { queue.wait(); }, has_cause(frit_cause_index_out_of_range));
  EXPECT_THAT([&] { program.run_into(queue, {x}, {x}); }, has_cause(frit_cause_overlap));
  EXPECT_EQ(frit_last_error_cause(), frit_cause_overlap);
  EXPECT_THAT([&] { program.run(queue, {x, x}); }, has_cause(frit_cause_other));
}

TEST_F(Streams, AnIdleThreadFallsAsleep) {
  const executable program = affine({.fusion = false});
  const std::array rows{filled(4, 1), filled(4, 0)};
  pid_t worker = 0;
  memory.before = [&] { worker = gettid(); };
  program.run_into(stream(cpu, out_of_order), {rows[0]}, {rows[1]});
  ASSERT_NE(worker, gettid());

  std::string status;
  while (status.find("(frit-stream) S") == std::string::npos) {  // One that spins stays at R.
    std::ifstream file("/proc/self/task/" + std::to_string(worker) + "/stat");
    ASSERT_TRUE(std::getline(file, status));
  }
}

TEST_F(Streams, AForkedChildFailsWhatWasQueuedAndRunsWhatIsNew) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in the child of a threaded process";
#endif
  const executable program = affine();
  stream queue = gated_stream();
  const submission held = program.submit(queue, {filled(kLarge, 1)});
  const tensor x = filled(4, 2);

  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const auto forked = fails_with(frit_runtime_error, "forked");
    EXPECT_THAT([&] { held.done.wait(); }, forked);
    EXPECT_THAT([&] { program.submit(queue, {x}, {.after = {held.done}}).done.wait(); }, forked);
    EXPECT_THAT([&] { queue.wait(); }, forked);
    const tensor y = program.run(queue, {x})[0];
    queue.wait();
    EXPECT_EQ(uniform_value(y), 5);
    queue = {};
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  gate.count_down();
  queue.wait();
  EXPECT_EQ(uniform_value(held.outputs[0]), 3);
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TEST_F(Streams, ProfilingGivesTheSpanOfEachKernel) {
  const executable program = affine({.fusion = false});
  for (const stream::flags mode : {profiling, in_order | profiling, out_of_order | profiling}) {
    std::vector<int64_t> inside;
    pool.before = [&] { inside.push_back(now()); };
    stream queue(cpu, mode, pool);
    program.run(queue, {filled(kLarge, 1)});
    const std::vector<kernel_time> times = get_kernel_times(queue.wait());

    ASSERT_THAT(times, ElementsAre(Field(&kernel_time::name, "kernel0"),
                                   Field(&kernel_time::name, "kernel1")));
    EXPECT_TRUE(std::ranges::is_sorted(
        std::array{times[0].start, inside.at(0), times[0].start + times[0].duration, times[1].start,
                   inside.at(1), times[1].start + times[1].duration, now()}));
    EXPECT_THAT(get_profiling_data(queue, profiling_data_kind::time),
                ElementsAre(times[0].duration, times[1].duration));
  }
}

TEST_F(Streams, AnObserverSeesEachKernelOfItsThread) {
  const executable program(cpu,
                           graph::parse("frit 1\ninput x: f32[4]\ngrown = exp(x)\n"
                                        "output total = sum(grown, axes=[0])"),
                           {.fusion = false});
  stream queue(cpu);
  std::vector<std::string> seen;
  const auto observe = [](void* context, const frit_kernel_launch_t* launch) {
    std::string text = launch == nullptr ? "end" : launch->name;
    for (int op = 0; launch != nullptr && op < launch->op_count; ++op) {
      text.append(" ").append(launch->ops[op]);
    }
    static_cast<std::vector<std::string>*>(context)->push_back(text);
  };
  frit_set_kernel_observer(observe, &seen);
  program.run(queue, {filled(4, 1)});
  std::thread([&] { program.run(queue, {filled(4, 1)}); }).join();
  frit_set_kernel_observer(nullptr, nullptr);
  program.run(queue, {filled(4, 1)});
  EXPECT_THAT(seen, ElementsAre("kernel0 grown", "end", "kernel1 total", "end"));
}

TEST_F(Streams, TimesGatherUntilResetAndLeaveOutFailures) {
  const executable program = affine();
  stream queue(cpu, out_of_order | profiling);
  program.run(queue, {filled(4, 1)});
  fail_at(7, queue);
  program.run(queue, {filled(0, 1)});
  EXPECT_THROW(queue.wait(), error);
  EXPECT_EQ(get_kernel_times(queue).size(), 2);
  reset_profiling(queue);
  EXPECT_THAT(get_kernel_times(queue), IsEmpty());

  EXPECT_THAT([&] { get_profiling_data(queue, profiling_data_kind::undef); },
              fails_with(frit_invalid_arguments, "'time'"));
  const auto refused = fails_with(frit_invalid_arguments, "without the profiling flag");
  EXPECT_THAT([&] { return get_kernel_times(stream(cpu)); }, refused);
  EXPECT_THAT([&] { reset_profiling(stream(cpu)); }, refused);
}

TEST_F(Streams, TheCallersPoolGetsTheKernelsThatAreWorthSplitting) {
  const executable program = affine();
  const stream queue(cpu, in_order, pool);
  EXPECT_EQ(uniform_value(program.run(queue, {filled(4, 1)})[0]), 3);
  EXPECT_EQ(pool.task_count, 0);
  EXPECT_EQ(uniform_value(program.run(queue, {filled(kLarge, 2)})[0]), 5);
  EXPECT_EQ(pool.task_count, 3);
}

TEST_F(Streams, CallersWithLimitsOfTheirOwnShareThePoolsThreads) {
  const executable program = affine({.fusion = false});
  std::vector<std::jthread> callers;
  for (int limit = 0; limit < 6; ++limit) {
    callers.emplace_back([&, limit] {
      stream queue(cpu, limit % 2 == 0 ? in_order : out_of_order, {.limit = limit});
      const tensor x = filled(kLarge / 8, static_cast<float>(limit));
      for (int run = 0; run < 20; ++run) {
        const tensor y = program.run(queue, {x}).front();
        queue.wait();
        EXPECT_EQ(uniform_value(y), (2 * limit) + 1);
      }
    });
  }
}

TEST_F(Streams, OpenMpsThreadsServeOnlyInOrderAndNeedNotExist) {
  const thread_options openmp{.source = frit_threads_openmp};
  EXPECT_EQ(uniform_value(affine().run(stream(cpu, in_order, openmp), {filled(kLarge, 1)}).front()),
            3);
  EXPECT_THAT([&] { stream(cpu, out_of_order, openmp); },
              fails_with(frit_invalid_arguments, "cannot be out_of_order"));
  EXPECT_THAT([&] { stream(cpu, in_order, {.limit = -1}); },
              fails_with(frit_invalid_arguments, "but is -1"));
}

TEST_F(Streams, ABrokenPoolIsAnError) {
  const executable program = affine();
  pool.before = [] { throw std::runtime_error("the pool has shut down"); };
  stream queue(cpu, out_of_order, pool);
  program.run(queue, {filled(kLarge, 1)});
  EXPECT_THAT([&] { queue.wait(); }, fails_with(frit_runtime_error, "did not run 3 of its 3"));
  pool.threads = 0;
  EXPECT_THAT([&] { stream(cpu, in_order, pool); },
              fails_with(frit_invalid_arguments, "at least 1 thread"));
}

TEST_F(Streams, AStandardMemoryResourceServesUntilItIsFull) {
  alignas(64) std::array<std::byte, 1024> room;
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size(),
                                            std::pmr::null_memory_resource());
  const executable program = affine({.fusion = false});
  stream queue(engine(engine::kind::cpu, 0, arena), out_of_order);
  const tensor y = program.run(queue, {filled(16, 1)})[0];
  queue.wait();
  EXPECT_EQ(y.data(), room.data());
  EXPECT_EQ(uniform_value(y), 3);

  const auto full = fails_with(frit_out_of_memory, "the engine's allocator cannot give");
  EXPECT_THAT([&] { program.run(queue, {filled(1000, 1)}); }, full);
  program.run_into(queue, {filled(1000, 1)}, {filled(1000, 0)});
  EXPECT_THAT([&] { queue.wait(); }, full);  // The workspace is only taken when the run starts.
}

TEST_F(Streams, MisalignedMemoryIsGivenBack) {
  struct {
    void* allocate(size_t /*bytes*/, size_t /*alignment*/) { return &room[8]; }
    void deallocate(void* data, size_t /*bytes*/, size_t /*alignment*/) { returned = data; }
    alignas(64) std::array<std::byte, 64> room{};
    void* returned = nullptr;
  } crooked;
  EXPECT_THAT([&] { tensor(engine(engine::kind::cpu, 0, crooked), dtype::f32, {1}); },
              fails_with(frit_invalid_arguments, "not aligned to 64 bytes"));
  EXPECT_EQ(crooked.returned, &crooked.room[8]);
}

TEST_F(Streams, ARunStaysWithinTheCallersWorkspaceAndAllocatesNothing) {
  const executable program = affine({.fusion = false});
  const std::array rows{filled(96, 1), filled(96, 0)};
  const int allocations = memory.allocations;
  stream queue(cpu, out_of_order);
  EXPECT_EQ(affine().workspace_size(queue, {rows[0]}), 0);

  const int64_t bytes = program.workspace_size(queue, {rows[0]});
  for (int64_t start = 0; start < 64; ++start) {  // Any alignment serves.
    std::vector<uint8_t> room(bytes + 128, 0xff);
    const tensor workspace = tensor::wrap(cpu, &room[start], {bytes});
    program.submit(queue, {rows[0]}, {.outputs = {rows[1]}, .workspace = workspace}).done.wait();
    EXPECT_EQ(std::count(&room[start], &room[start + bytes], 0xff), bytes - (96 * sizeof(float)));
  }
  EXPECT_EQ(uniform_value(rows[1]), 3);
  EXPECT_EQ(memory.allocations, allocations);
}

TEST_F(Streams, AWorkspaceThatCannotServeIsRefused) {
  const executable program = affine({.fusion = false});
  const stream queue(cpu);
  const tensor large = filled(1000, 1);
  const tensor x = tensor::wrap(cpu, large.data<float>(), {16});
  const auto with = [&](const tensor& workspace) {
    return [=] { program.submit(queue, {x}, {.workspace = workspace}); };
  };
  EXPECT_THAT(with(tensor(cpu, dtype::u8, {126})),
              fails_with(frit_invalid_arguments, "has 126 bytes, but this run needs 127"));
  EXPECT_THAT(with(large), fails_with(frit_invalid_arguments, "but is f32[1000]"));
  EXPECT_THAT(with(tensor(cpu, dtype::u8, {1000}, {0})),
              fails_with(frit_invalid_arguments, "dense"));
  EXPECT_THAT(with(tensor::wrap(cpu, large.data(), dtype::u8, {1000})),
              fails_with(frit_invalid_arguments, "shares memory with input 'x'"));
}

}  // namespace
}  // namespace frit
