// FRIT_TEST_SEED sets the first seed, and FRIT_TEST_COUNT the number of graphs. Each is a test of
// its own, and each runs at 4, 8 and 16 lanes.
#include "helpers/random_graph.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>
#include <tuple>

#include "text/print.hpp"

namespace frit::impl::testing {
namespace {

uint64_t number_from_environment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

auto seeds() {
  const uint64_t first = number_from_environment("FRIT_TEST_SEED", 0);
  return ::testing::Range(first, first + number_from_environment("FRIT_TEST_COUNT", 300));
}

/// Prints what is being tested if the test fails, also by touching a guard page.
class RandomGraph : public ::testing::TestWithParam<uint64_t> {
 protected:
  static void describe(const RandomCase& subject) {
    description = fmt::format("FRIT_TEST_SEED={} FRIT_TEST_COUNT=1 repeats this graph:\n{}",
                              GetParam(), text::print(subject.graph));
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
  const RandomCase subject = random_case(GetParam());
  describe(subject);
  std::vector<CompileOptions> options;
  for (const Target& target : targets_of_each_width()) options.push_back({.target = target});
  if (GetParam() % 4 == 0) options.push_back({.fuse = false});
  checked_kernel_count(subject.graph, subject.trials, options);
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomGraph, seeds(), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace frit::impl::testing
