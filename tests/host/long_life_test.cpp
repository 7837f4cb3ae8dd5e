// What the process holds stays flat, and its threads sleep. FRIT_TEST_COMPILES lengthens the run.
#include <malloc.h>

#include <chrono>
#include <functional>
#include <future>
#include <iostream>
#include <thread>

#include "host/process.hpp"

namespace frit::host {
namespace {

struct Held {
  int64_t heap_bytes = static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  int64_t mapped_code_kibibytes = status_number("VmLib");
  int64_t open_files = std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  int64_t threads = status_number("Threads");
};

/// The first tenth of the steps fills the pools.
void expect_flat(int steps, const std::function<void(int)>& step) {
  for (int number = 1; number <= steps / 10; ++number) step(number);
  const Held before;
  for (int number = 1; number <= steps; ++number) step(number + steps);
  const Held after;
  std::cout << steps << " steps grew the heap by " << after.heap_bytes - before.heap_bytes
            << " bytes\n";
  EXPECT_LE(after.heap_bytes - before.heap_bytes, 16 << 10);  // malloc keeps a few blocks.
  EXPECT_EQ(after.mapped_code_kibibytes, before.mapped_code_kibibytes);
  EXPECT_EQ(after.open_files, before.open_files);
  EXPECT_LE(after.threads, before.threads + 1);  // One that was joined may still be listed.
}

/// How often the other threads have been given or have left a core.
int64_t switches_of_other_threads() {
  int64_t switches = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(gettid())) continue;
    std::ifstream statistics(thread.path() / "stat");
    std::string line;
    std::getline(statistics, line);
    if (line.find(") S ") == std::string::npos) return -1;
    switches += status_number("voluntary_ctxt_switches", thread);
  }
  return switches;
}

using LongLife = WithCache;

TEST_F(LongLife, CompilingHoldsNothing) {
  const char* wanted = std::getenv("FRIT_TEST_COMPILES");
  const int compiles = wanted == nullptr ? 300 : std::stoi(wanted);
  expect_flat(compiles, [](int scale) { ASSERT_TRUE(compiles_and_runs_right(scale)); });
}

TEST_F(LongLife, RunningHoldsNothing) {
  const engine cpu("cpu");
  const executable compiled(cpu, scaled_softmax(1));
  const tensor x = compiled.make_inputs(1, {}, {{"rows", 1}}).inputs.front();
  const stream in_order(cpu);
  expect_flat(1'000'000, [&](int /*number*/) { compiled.run(in_order, {x}); });
  const stream out_of_order(cpu, stream::flags::out_of_order);
  expect_flat(10'000, [&](int /*number*/) { compiled.submit(out_of_order, {x}).done.wait(); });
}

TEST_F(LongLife, IdleThreadsSleep) {
  const engine cpu("cpu");
  const executable compiled(cpu, scaled_softmax(2));
  const stream out_of_order(cpu, stream::flags::out_of_order);
  ASSERT_TRUE(runs_right(compiled, stream(cpu), 2, 2000));
  ASSERT_TRUE(runs_right(compiled, out_of_order, 2, 2000));

  // Helpers spin for a moment before they sleep.
  const auto all_stay_asleep = [] {
    const int64_t before = switches_of_other_threads();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    return before > 0 && switches_of_other_threads() == before;
  };
  int tries = 100;
  while (tries > 0 && !all_stay_asleep()) --tries;
  EXPECT_GT(tries, 0);
}

TEST_F(LongLife, EightThreadsCompileAndRunAlike) {
  const engine cpu("cpu");
  const graph source = scaled_softmax(5);
  const tensor x = executable(cpu, source).make_inputs(1, {}, {{"rows", 400}}).inputs.front();
  const auto result_of = [&](int scale) {
    const tensor y = executable(cpu, scaled_softmax(scale)).run(stream(cpu), {x}).front();
    return std::vector(y.data<float>(), y.data<float>() + (400 * 300));
  };
  std::vector<std::future<std::vector<float>>> results;
  for (int thread = 0; thread < 8; ++thread) {
    results.push_back(std::async(std::launch::async, result_of, 1 + (thread % 3)));
  }
  for (int thread = 0; thread < 8; ++thread) {
    EXPECT_EQ(results[thread].get(), result_of(1 + (thread % 3)));
  }
}

}  // namespace
}  // namespace frit::host
