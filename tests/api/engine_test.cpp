// The names of engines, and the copies, events and times that every engine has.
#include <algorithm>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::Ge;
using ::testing::HasSubstr;
using enum stream::flags;

TEST(EngineNames, IgnoreCaseAndSpaces) {
  for (const char* name : {"sim:sm_90", " SIM : Sm_90\n", "sim:\tSM_90"}) {
    EXPECT_EQ(engine(name).get_name(), "sim:sm_90");
  }
  EXPECT_EQ(engine(" Cpu : 0").get_name(), "cpu");
  EXPECT_EQ(engine("sim:gfx90a:sramecc+:xnack-").get_architecture().name(), "gfx90a:sramecc+");
}

TEST(EngineNames, ThatNameNothingSayWhy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "engines are named cpu, cuda:N, hip:N or sim:TARGET"},
      {"gpu", "there is no engine 'gpu'"},
      {"cpu:1", "there is no engine 'cpu:1'"},
      {"CUDA: 99", "there is no engine 'cuda:99': "},
      {"hip:99", "there is no engine 'hip:99': "},
      {"cuda:first", "needs an index"},
      {"hip:-1", "needs an index"},
      {"sim", "needs a GPU to simulate"},
      {"sim:", "needs a GPU to simulate"},
      {"sim:sm_91", "the nearest are sm_90"},
      {"sim:avx2", "only a GPU can be simulated"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { return engine(entry.first); },
                fails_with(frit_invalid_arguments, entry.second));
  }
}

TEST(EngineNames, TheSimulatorIsNoGpu) {
  const engine simulator("sim:gfx942");
  EXPECT_EQ(simulator.get_kind(), engine::kind::cpu);
  EXPECT_EQ(tensor(simulator, dtype::f32, {1}).device(), "cpu");
  EXPECT_THAT([&] { return stream::wrap(simulator, nullptr); },
              fails_with(frit_invalid_arguments, "engine sim:gfx942 has no native streams"));

  const size_t count = engine::get_count(engine::kind::gpu);
  for (size_t index = 0; index < count; ++index) {
    EXPECT_FALSE(engine(engine::kind::gpu, index).get_name().starts_with("sim"));
  }
  EXPECT_EQ(engine::why_no_gpu().empty(), count > 0);
  if (count == 0) {
    EXPECT_THAT(engine::why_no_gpu(), AllOf(HasSubstr("CUDA: "), HasSubstr("HIP: ")));
  }
}

class Copies : public OnEngine {};

TEST_F(Copies, GoToTheEngineWithinItAndBack) {
  const tensor there = put<int16_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  const bool is_gpu = device.get_kind() == engine::kind::gpu;
  EXPECT_EQ(there.device(), is_gpu ? device.get_name() : "cpu");
  EXPECT_THAT(elements<int16_t>(there.to(device, queue)), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(elements<float>(put<float>({})), ElementsAre());
  EXPECT_EQ(tensor::scalar(device, 2.5).device(), "cpu");

  const tensor backwards = tensor::wrap(device, there.data<int16_t>() + 4, {3}, {-2});
  const tensor back = backwards.to(host, queue);
  EXPECT_EQ(back.data<int16_t>()[0], 5);
  EXPECT_EQ(back.data<int16_t>()[-4], 1);
}

TEST_F(Copies, ThatDoNotFitAreRefused) {
  const tensor source = put<float>({1, 2, 3, 4}, {2, 2});
  const auto to = [&](const tensor& destination) {
    return [=, this] { source.copy_to(destination, queue); };
  };
  EXPECT_THAT(to(tensor(host, dtype::i32, {2, 2})),
              fails_with(frit_invalid_data_type, "f32 to i32"));
  EXPECT_THAT(to(tensor(host, dtype::f32, {4})), fails_with(frit_invalid_shape, "[2, 2] to [4]"));
  EXPECT_THAT(to(source), fails_with(frit_invalid_arguments, "overlaps the source"));
  std::vector<float> row(2);
  EXPECT_THAT(to(tensor::wrap(host, row.data(), {2, 2}, {0, 1})),
              fails_with(frit_invalid_arguments, "overlaps itself"));
}

TEST_F(Copies, ChangeTheStridesAndKeepTheGaps) {
  const tensor source = put<float>({1, 2, 3, 4}, {2, 2});
  std::vector<float> gapped(6, 9);
  source.copy_to(tensor::wrap(host, gapped.data(), {2, 2}, {1, 3}), queue);
  EXPECT_THAT(gapped, ElementsAre(1, 3, 9, 2, 4, 9));

  const tensor there = put(std::vector<float>(6, 7));
  const tensor backwards = tensor::wrap(device, there.data<float>() + 5, {2, 2}, {-4, -1});
  source.copy_to(backwards, queue);
  EXPECT_THAT(elements<float>(there), ElementsAre(4, 3, 7, 7, 2, 1));
  tensor::wrap(host, gapped.data(), {2, 2}, {0, 1}).copy_to(backwards, queue);
  EXPECT_THAT(elements<float>(there), ElementsAre(3, 1, 7, 7, 3, 1));
}

class Events : public OnEngine {
 protected:
  /// y = 2 * x + 1, in two kernels.
  executable affine() {
    graph g;
    g.output("y", 2 * g.input("x", dtype::f32, {g.symbol("n")}) + 1);
    return {device, g, {.fusion = false}};
  }
};

TEST_F(Events, OrderTheRunsOfSeveralStreams) {
  const executable program = affine();
  const stream loose(device, out_of_order);
  submission last = program.submit(loose, {put(std::vector<float>(3000, 0))});
  for (int run = 1; run < 8; ++run)
    last = program.submit(loose, last.outputs, {.after = {last.done}});
  queue.follow(last.done);
  EXPECT_THAT(elements<float>(program.run(queue, last.outputs)[0]), Each(511));
  EXPECT_TRUE(last.done.has_ended());
}

TEST_F(Events, AFaultComesAtTheNextWaitOnce) {
  graph g;
  const value table = g.input("table", dtype::f32, {2});
  g.output("y", index(table, g.input("ids", dtype::i64, {1})));
  const executable program(device, g);
  stream loose(device, out_of_order);
  const event end = program.submit(loose, {put<float>({1, 2}), put<int64_t>({5})}).done;
  const auto fails = fails_with(frit_invalid_arguments, "index 5 is out of range");
  EXPECT_THAT([&] { loose.wait(); }, fails);
  EXPECT_EQ(frit_last_error_cause(), frit_cause_index_out_of_range);
  EXPECT_NO_THROW(loose.wait());
  EXPECT_THAT([&] { end.wait(); }, fails);
}

TEST_F(Events, ProfilingNamesEachKernel) {
  stream timed(device, profiling);
  affine().run(timed, {put(std::vector<float>(3000, 0))});
  const std::vector<kernel_time> times = get_kernel_times(timed.wait());
  ASSERT_THAT(times, ElementsAre(Field(&kernel_time::name, "kernel0"),
                                 Field(&kernel_time::name, "kernel1")));
  EXPECT_THAT(times, Each(Field(&kernel_time::duration, Ge(0))));
  EXPECT_GE(times[1].start, times[0].start + times[0].duration);
}

TEST_F(Events, TheCallersWorkspaceServes) {
  const executable program = affine();
  const tensor x = put<float>({1, 2, 3});
  const tensor workspace(device, dtype::u8, {program.workspace_size(queue, {x})});
  const submission run = program.submit(queue, {x}, {.workspace = workspace});
  EXPECT_THAT(elements<float>(run.outputs[0]), ElementsAre(3, 5, 7));
}

TEST_F(Events, ANativeStreamCanBeWrappedAgain) {
  if (device.get_kind() != engine::kind::gpu) GTEST_SKIP() << "only a GPU has native streams";
  const executable program = affine();
  const tensor y = program.run(stream::wrap(device, queue.get_native()), {put<float>({1, 2})})[0];
  EXPECT_THAT(elements<float>(y), ElementsAre(3, 5));
}

}  // namespace
}  // namespace frit
