// FRIT_TEST_SEED sets the first seed, and FRIT_TEST_COUNT the number of graphs. Each is a test of
// its own, and each runs at 4, 8 and 16 lanes, or with FRIT_TEST_WIDTHS=1 at one of them.
// A fifth as many graphs again have loops, branches or computed sizes.
#include "helpers/random_graph.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>
#include <string>
#include <tuple>

#include "helpers/random.hpp"
#include "symbolic/bounds.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::testing {
namespace {

uint64_t number_from_environment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

/// One in `rarity` of the count.
auto seeds(uint64_t rarity = 1) {
  const uint64_t first = number_from_environment("FRIT_TEST_SEED", 0);
  const uint64_t count = number_from_environment("FRIT_TEST_COUNT", 300);
  return ::testing::Range(first, first + ((count + rarity - 1) / rarity));
}

/// Most of those that can be frozen.
std::vector<int> inputs_to_freeze(const Graph& graph, uint64_t seed) {
  Random random(seed);
  std::vector<int> positions;
  for (int position = 0; const GraphInput& input : graph.inputs()) {
    const bool is_static = std::ranges::none_of(graph[input.node].type.shape, has_sizes) &&
                           std::ranges::none_of(input.strides, has_sizes);
    const bool is_updated = std::ranges::count(graph.outputs(), position, &GraphOutput::reuses) > 0;
    if (is_static && !is_updated && !random.one_in(position == 0 ? 2 : 8)) {
      positions.push_back(position);
    }
    ++position;
  }
  return positions;
}

/// Small caches cut even these sizes into blocks, and stream their stores.
Target on_another_machine(Target target, Random& random) {
  if (random.one_in(4)) target.tuning.l2_bytes = 16 << 10;
  if (random.one_in(4)) target.tuning.l3_bytes = 16 << 10;
  if (random.one_in(2)) target.tuning.cores = random.one_of({1, 3, 16, 192});
  if (random.one_in(2)) target.tuning = splitting_eagerly(target.tuning);
  if (random.one_in(2)) target.tuning = cascading_eagerly(target.tuning);
  if (random.one_in(2)) target.tuning = moving_taps_eagerly(target.tuning);
  return target;
}

/// None for most graphs, and else as tuning may find it.
Departure random_departure(Random& random) {
  const std::vector<Departure> singles(single_departures().begin(), single_departures().end());
  Departure departure;
  for (int count = random.one_of({0, 0, 0, 1, 4}); count > 0; --count) {
    departure = combined(departure, random.pick(singles));
  }
  return departure;
}

/// Prints what is being tested if the test fails, also by touching a guard page.
class RandomGraph : public ::testing::TestWithParam<uint64_t> {
 protected:
  static void describe(const RandomCase& subject) {
    description = fmt::format("FRIT_TEST_SEED={} FRIT_TEST_COUNT=1 repeats this graph:\n{}",
                              GetParam(), text::print(subject.graph));
  }

  static void check(const RandomCase& subject) {
    describe(subject);
    std::vector<CompileOptions> options;
    Random random(GetParam());
    for (const Target& target : targets_of_each_width()) {
      options.push_back(
          {.target = on_another_machine(target, random), .departure = random_departure(random)});
    }
    options[GetParam() / 3 % 3].frozen_inputs = inputs_to_freeze(subject.graph, GetParam());
    if (GetParam() % 4 == 0) options.push_back({.fuse = false});
    if (number_from_environment("FRIT_TEST_WIDTHS", 3) == 1) {
      options = {random.pick(options)};
    }
    checked_kernel_count(subject.graph, subject.trials, options);
  }

  void SetUp() override {
    description.clear();
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { print_description(); };
    action.sa_flags = SA_RESETHAND;  // The faulting access then ends the process.
    sigaction(SIGSEGV, &action, &earlier_action_);
  }

  void TearDown() override {
    sigaction(SIGSEGV, &earlier_action_, nullptr);
    if (HasFailure()) print_description();
  }

 private:
  static void print_description() {
    std::ignore = write(STDOUT_FILENO, description.data(), description.size());
  }

  static inline std::string description;
  struct sigaction earlier_action_{};
};

TEST_P(RandomGraph, AgreesWithTheReference) {
  check(random_case(GetParam()));
}

class RandomGraphWithControl : public RandomGraph {};

TEST_P(RandomGraphWithControl, AgreesWithTheReference) {
  const RandomCase subject = random_case_with_control(GetParam());
  check(subject);
  const std::string printed = text::print(subject.graph);
  EXPECT_EQ(text::print(text::parse(printed)), printed);
}

TEST(RandomGraphs, HaveEveryType) {
  std::set<DType> types;
  for (uint64_t seed = 0; seed < 1000 && types.size() < all_dtypes().size(); ++seed) {
    const Graph graph = random_case(seed).graph;
    const std::vector<bool> live = graph.live_nodes();
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      if (live[id]) types.insert(graph[id].type.dtype);
    }
  }
  EXPECT_EQ(types.size(), all_dtypes().size());
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomGraph, seeds(), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Seeded, RandomGraphWithControl, seeds(5),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace frit::impl::testing
