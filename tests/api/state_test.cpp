#include <gmock/gmock.h>

#include <numeric>
#include <thread>
#include <vector>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;

class States : public OnEngine {
 protected:
  /// It keeps two rows of all that it has been given.
  [[nodiscard]] executable recorder() const {
    return {device,
            graph::parse("frit 1\nsize n\nsize past\ninput seen: i32[2, past]\n"
                         "input x: i32[2, n]\njoined = concat(seen, x, axis=1)\n"
                         "output all = joined\noutput totals = sum(joined, axes=[1])"),
            {.state = {{"all", "seen"}}}};
  }
};

TEST_F(States, OutliveTheirExecutableAndGrow) {
  const state steps(recorder());
  EXPECT_THAT(steps.names(), ElementsAre("seen"));
  ASSERT_EQ(steps.inputs().size(), 1);
  EXPECT_STREQ(steps.inputs()[0].name, "x");
  std::vector<int32_t> expected(80);
  std::iota(expected.begin(), expected.end(), 0);
  for (int32_t step = 0; step < 40; ++step) {
    const tensor totals = steps.run(queue, {put<int32_t>({step, 40 + step}, {2, 1})}).at(0);
    const int32_t first = step * (step + 1) / 2;
    EXPECT_THAT(elements<int32_t>(totals), ElementsAre(first, first + (40 * (step + 1))));
  }
  EXPECT_EQ(elements<int32_t>(steps.read(queue, "seen")), expected);
}

TEST_F(States, AreSetCopiedAndReset) {
  const state steps(recorder());
  steps.set(queue, "seen", put<int32_t>({1, 2, 3, 4}, {2, 2}));
  const state other = steps.copy(queue);
  const tensor totals = put<int32_t>({0, 0});
  steps.submit(queue, {put<int32_t>({10, 20}, {2, 1})}, {.outputs = {totals}}).done.wait();
  EXPECT_THAT(elements<int32_t>(totals), ElementsAre(13, 27));
  steps.reset();
  EXPECT_THAT(steps.read(queue, "seen").shape(), ElementsAre(2, 0));
  EXPECT_THAT(elements<int32_t>(other.read(queue, "seen")), ElementsAre(1, 2, 3, 4));
}

TEST_F(States, ShareAnExecutableAmongThreads) {
  const executable model = recorder();
  std::vector<std::jthread> threads;
  for (int32_t number = 1; number <= 4; ++number) {
    threads.emplace_back([&, number] {
      const state steps(model);
      const tensor x = put<int32_t>({number, -number}, {2, 1});
      tensor totals;
      for (int step = 0; step < 20; ++step) totals = steps.run(queue, {x}).at(0);
      EXPECT_THAT(elements<int32_t>(totals), ElementsAre(20 * number, -20 * number));
    });
  }
}

TEST_F(States, RefuseOtherArguments) {
  const executable model = recorder();
  const tensor x = put<int32_t>({1, 2}, {2, 1});
  EXPECT_THAT([&] { state(model).run(queue, {x, x}); },
              fails_with(frit_invalid_arguments, "a run has the inputs [x], but 2 are given"));
  EXPECT_THAT([&] { model.run(queue, {x, x}); },
              fails_with(frit_invalid_arguments, "make a state"));
  EXPECT_EQ(frit_state_run(state(model).get(), nullptr, 0, nullptr, 0, nullptr),
            frit_invalid_arguments);
  EXPECT_EQ(frit_state_reset(nullptr), frit_invalid_arguments);
}

}  // namespace
}  // namespace frit
