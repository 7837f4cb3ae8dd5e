// The builders of frit/control.hpp, late outputs, and cancelling.
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <thread>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ControlFlow : public OnEngine {
 protected:
  using Integers = std::vector<int64_t>;

  [[nodiscard]] tensor number(int64_t k) const {
    return tensor::wrap(host, &k, {}).to(device, queue);
  }

  /// The elements of each output, for a graph whose only input is `k`.
  [[nodiscard]] std::vector<Integers> run_with(const executable& program, int64_t k) {
    std::vector<Integers> outputs;
    for (const tensor& output : program.run(queue, {number(k)})) {
      outputs.push_back(elements<int64_t>(output));
    }
    return outputs;
  }

  [[nodiscard]] value range(const dim& stop) { return g.apply("arange", {}, {{"stop", stop}})[0]; }

  /// It ends only if `k` is 0.
  executable endless_loop() {
    g.output("y", while_loop(
                      {k}, [](const values& x) { return x[0] != 0; },
                      [](const values& x) { return values{-x[0]}; })[0]);
    return {device, g};
  }

  graph g;
  value k = g.input("k", dtype::i64, {});
};

TEST_F(ControlFlow, ABranchMayGiveValuesOfDifferentSizes) {
  const values either =
      branch(k > 0, [&] { return values{range(2) + k, k}; }, [&] { return values{range(3), -k}; });
  g.output("row", either[0]);
  g.output("magnitude", either[1]);
  const executable program(device, g);
  EXPECT_THAT(run_with(program, 7), ElementsAre(ElementsAre(7, 8), ElementsAre(7)));
  EXPECT_THAT(run_with(program, -4), ElementsAre(ElementsAre(0, 1, 2), ElementsAre(4)));
  EXPECT_THAT(program.symbols(), IsEmpty());
}

TEST_F(ControlFlow, ACountedLoopCarriesGrowsAndStacks) {
  const values results =
      repeat(g, measure(k), {k, {range(1), {0}}}, [&](const dim& step, const values& x) {
        const value even = branch(
            g, 1 - (step % 2), [&] { return values{x[0]}; }, [&] { return values{-x[0]}; })[0];
        return values{x[0] * 2, g.apply("concat", {x[1], x[1] + 1}, {{"axis", 0}})[0], even};
      });
  for (const value& result : results) g.output("y" + std::to_string(g.outputs().size()), result);
  const executable program(device, g);
  EXPECT_THAT(run_with(program, 2),
              ElementsAre(ElementsAre(8), ElementsAre(0, 1, 1, 2), ElementsAre(2, -4)));
  EXPECT_THAT(run_with(program, 0), ElementsAre(ElementsAre(0), ElementsAre(0), IsEmpty()));
}

TEST_F(ControlFlow, AScanRunsBackwardsAlongSequencesOfOneLength) {
  const value counted = range(measure(k));
  const auto body = [](const values& total, const values& entries) {
    const value next = total[0] + (entries[0] * entries[1]);
    return values{next, next};
  };
  g.output("y", scan({counted, range(3) + 1}, {k}, body, {.reverse = true})[1]);
  const executable program(device, g);
  EXPECT_THAT(run_with(program, 3), ElementsAre(ElementsAre(11, 11, 9)));
  EXPECT_THAT([&] { return run_with(program, 2); }, fails_with(frit_invalid_shape, "size = 2"));
  EXPECT_THAT([&] { return scan({range(2), range(3)}, {k}, body); },
              fails_with(frit_invalid_shape, "differ in length"));
}

TEST_F(ControlFlow, AFunctionThatThrowsLeavesTheGraphUsable) {
  const auto fine = [&] { return values{range(measure(k, {.max = 1}))}; };
  const auto throws = [&]() -> values {
    std::ignore = fine();
    throw std::domain_error("mine");
  };
  const auto nested = [&](const dim&, const values&) { return branch(k > 0, fine, throws); };
  EXPECT_THROW(std::ignore = branch(k > 0, throws, fine), std::domain_error);
  EXPECT_THROW(std::ignore = repeat(g, 3, {k}, nested), std::domain_error);
  EXPECT_THAT([&] { return branch(k > 0, fine, [] { return values{}; }); },
              fails_with(frit_invalid_graph, "give 1 and 0 values"));
  const auto same = [](const values& x) { return x; };
  EXPECT_THAT([&] { return while_loop({k}, [](const values& x) { return x[0]; }, same); },
              fails_with(frit_invalid_graph, "a condition must be one bool"));

  g.output("y", k + 1);
  const executable program(device, g);
  EXPECT_THAT(run_with(program, 5), ElementsAre(ElementsAre(6)));
  EXPECT_EQ(program.kernel_count(), 1);
}

TEST_F(ControlFlow, WhatOpensASubgraphIsNoTensor) {
  const value opener = g.apply("loop", {}, {{"count", 2}})[0];
  EXPECT_THAT([&] { return opener.dtype(); }, fails_with(frit_invalid_arguments, "is no tensor"));
  EXPECT_THAT([&] { return executable(device, g); }, fails_with(frit_invalid_graph, "has no end"));
}

TEST_F(ControlFlow, TheCallerMayGiveALateOutputOfTheRightShape) {
  g.output("y", range(measure(k)));
  const executable program(device, g);
  const tensor y = put<int64_t>({9, 9, 9});
  program.run_into(queue, {number(3)}, {y});
  EXPECT_THAT(elements<int64_t>(y), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { program.run_into(queue, {number(4)}, {y}); },
              fails_with(frit_invalid_shape, "turns out to have the shape [4]"));

  int64_t three = 3;
  const frit_buffer_t input{&three, frit_i64};
  int64_t size = 0;
  int64_t stride = 0;
  EXPECT_EQ(frit_executable_infer_outputs(program.get(), 1, &input, 0, nullptr, &size, &stride),
            frit_invalid_arguments);
}

TEST_F(ControlFlow, ALateOutputComesFromAnyStreamWithAnyWorkspace) {
  const value sorted = g.apply("sort", {-range(measure(k, {.hint = 2}))})[0];
  g.output("y", g.apply("cumsum", {sorted}, {{"axis", 0}})[0]);
  const executable program(device, g);
  stream other(device, stream::flags::out_of_order | stream::flags::profiling);
  const tensor workspace(device, dtype::u8, {program.workspace_size(other, {number(300)})});
  const submission run = program.submit(other, {number(300)}, {.workspace = workspace});
  run.done.wait();
  ASSERT_THAT(run.outputs[0].shape(), ElementsAre(300));
  EXPECT_EQ(elements<int64_t>(run.outputs[0]).back(), -299 * 150);
  EXPECT_EQ(get_kernel_times(other.wait()).size(), program.kernel_count());
}

TEST_F(ControlFlow, AnArmThatTheSizesRuleOutNeedsNoWorkspace) {
  const dim n = g.symbol("n");
  const value x = g.input("x", dtype::i64, {n});
  const auto sorted_table = [&] {
    return values{sum(g.apply("sort", {g.apply("unsqueeze", {x}, {{"axes", {1}}})[0] * x})[0] * x)};
  };
  g.output("y", branch(g, 1000 - n, sorted_table, [&] { return values{sum(x)}; })[0]);
  const executable program(device, g, {.size_classes = false});
  const stream other(device);
  const auto bytes_for = [&](int64_t length) {
    return program.workspace_size(other, {number(0), tensor(device, dtype::i64, {length})});
  };
  EXPECT_GT(bytes_for(500), 500 * 500);
  EXPECT_LT(bytes_for(5000), 500 * 500);
}

TEST_F(ControlFlow, ASavedLoopKeepsItsFrozenInputsAndPassesItsCheck) {
  std::ignore = measure(k + 1);  // Nothing needs this size, so the saved graph lacks it.
  const value w = g.input("w", dtype::i64, {2});
  const auto body = [&](const dim& /*step*/, const values& x) {
    return values{x[0] * w, sum(x[0])};
  };
  g.output("y", repeat(g, measure(k), {w}, body)[1]);
  Integers weights{2, 3};
  const std::string path = ::testing::TempDir() + "loop-" + std::to_string(getpid()) + ".fritx";
  save_executable(g, path, {.frozen = {{"w", tensor::wrap(host, weights.data(), {2})}}});
  const executable loaded = load_executable(device, path);
  const graph meaning = load_saved_graph(path).first;
  std::filesystem::remove(path);
  EXPECT_THAT(run_with(loaded, 3), ElementsAre(ElementsAre(5, 13, 35)));
  EXPECT_EQ(loaded.check(meaning, {number(3)})[0].mismatches, 0);
}

TEST_F(ControlFlow, CancellingEndsTheRunsSoFarAndNoLaterOne) {
  if (device.get_name() != "cpu") GTEST_SKIP() << "a GPU's loop holds the call that submits it";
  const executable program = endless_loop();
  stream other(device, stream::flags::out_of_order);
  const submission first = program.submit(other, {number(1)});
  const submission second = program.submit(other, {number(0)}, {.after = {first.done}});
  EXPECT_FALSE(first.done.wait_for(std::chrono::milliseconds(1)));
  EXPECT_EQ(frit_stream_cancel(other.get()), frit_success);
  EXPECT_TRUE(second.done.wait_for(std::chrono::nanoseconds::max()));
  EXPECT_EQ(frit_event_wait(second.done.get()), frit_runtime_error);
  EXPECT_EQ(frit_last_error_cause(), frit_cause_cancelled);
  EXPECT_THAT([&] { other.wait(); }, fails_with(frit_runtime_error, "cancelled"));
  EXPECT_NO_THROW(program.submit(other, {number(0)}).done.wait());
  EXPECT_EQ(frit_stream_cancel(nullptr), frit_invalid_arguments);
}

TEST_F(ControlFlow, AnotherThreadOrAnInterruptEndsARunWithinItsCall) {
  const executable program = endless_loop();
  const tensor one = number(1);
  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) queue.cancel();
    });
    EXPECT_THAT([&] { program.run(queue, {one}); }, fails_with(frit_runtime_error, "cancelled"));
  }
  frit_set_interrupt_check([](void* /*context*/) { return 1; }, nullptr);
  EXPECT_THAT([&] { program.run(queue, {one}); }, fails_with(frit_runtime_error, "interrupted"));
  frit_set_interrupt_check(nullptr, nullptr);
  EXPECT_THAT(run_with(program, 0), ElementsAre(ElementsAre(0)));
}

}  // namespace
}  // namespace frit
