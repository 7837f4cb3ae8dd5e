// Past each limit of docs/limits.md, the refusal is clear, and needs little time and memory.
#include <functional>
#include <iostream>
#include <optional>

#include "host/process.hpp"

namespace frit::host {
namespace {

/// `line` for each number below `count`, in which `#` stands for that number and `$` for the next.
std::string numbered(std::string_view line, int count) {
  std::string text;
  for (int number = 0; number < count; ++number) {
    for (const char c : line) {
      text +=
          c == '#' || c == '$' ? std::to_string(number + (c == '$' ? 1 : 0)) : std::string(1, c);
    }
  }
  return text;
}

/// Prints why `action` is refused, and ends the process with 0. Taking too much ends it otherwise.
[[noreturn]] void report_refusal(const std::function<void()>& action) {
  constexpr int kProcessorSeconds = kIsSanitized ? 600 : 60;
  const ScopedLimit time(RLIMIT_CPU, kProcessorSeconds);
  const ScopedLimit memory = kIsSanitized ? ScopedLimit(RLIMIT_CORE, 0) : spare_address_space(2048);
  try {
    action();
  } catch (const error& refusal) {
    std::cerr << refusal.what();
    std::_Exit(0);
  }
  std::_Exit(1);
}

class Limits : public WithCache {
 protected:
  static void expect_refusal(const std::function<void()>& action, const std::string& words) {
    EXPECT_EXIT(report_refusal(action), ::testing::ExitedWithCode(0), ::testing::HasSubstr(words));
  }

  static void expect_refusal(const std::string& statements, const std::string& words) {
    expect_refusal([&] { std::ignore = graph::parse("frit 1\n" + statements); }, words);
  }

  /// The graph has no inputs, and one size.
  static void expect_refusal_of_run(const std::string& statements, int64_t n,
                                    const std::string& words) {
    const auto run = [&] {
      const engine cpu("cpu");
      const executable compiled(cpu, graph::parse("frit 1\nsize n\n" + statements));
      compiled.run(stream(cpu), {}, {{"n", n}});
    };
    expect_refusal(run, words);
  }
};

TEST_F(Limits, Rank) {
  expect_refusal("input x: f32[" + numbered("1, ", 32) + "1]", "the rank 33 is above 32");
  expect_refusal("input x: f32[1]\ny = unsqueeze(x, axes=[" + numbered("#, ", 100'000) + "])",
                 "the rank 100001 is above 32");
}

TEST_F(Limits, Nodes) {
  if (kIsSanitized) GTEST_SKIP() << "two million nodes take the sanitizer minutes";
  const auto grow_for_ever = [] {
    graph source;
    const dim length = 4;
    for (value x = source.input("x", dtype::f32, {length});;) x = -x;
  };
  expect_refusal(grow_for_ever, "a graph has at most 2000000 nodes");
}

TEST_F(Limits, Declarations) {
  expect_refusal(numbered("input x#: f32[]\n", 100'001), "'x100000' is an input too many");
  expect_refusal(numbered("size n#\n", 100'001), "'n100000' is a size too many");
  expect_refusal("input x: f32[]\n" + numbered("output y# = x\n", 100'001),
                 "'y100000' is an output too many");
}

TEST_F(Limits, Expressions) {
  const std::string sizes = numbered("size n#\n", 30);
  expect_refusal(sizes + "require " + numbered("(n# + 1)*", 30) + "1 >= 0", "too complex");
  expect_refusal(sizes + "input x: f32[" + numbered("n# + 1, ", 30) + "]", "too complex");
  expect_refusal(sizes + "require " + numbered("n0*", 100'000), "over 1000 factors");
  expect_refusal(sizes + "require " + numbered("(", 100'000), "brackets nest more than 202 deep");
  expect_refusal(sizes + "input v0: f32[n0]\n" +
                     numbered("v$ = slice(tile(v#, repeats=[n1]), axis=0, step=3)\n", 200),
                 "nests more than 100 deep");
}

TEST_F(Limits, StaticSizes) {
  expect_refusal("input x: u8[16777216, 16777217]", "at most 2^48 elements");
  expect_refusal("input x: u8[0, 4294967296, 4294967296]", "overflows 64 bits");
  expect_refusal("input v0: f32[2]\n" + numbered("v$ = concat(v#, v#, axis=0)\n", 70),
                 "at most 2^48 elements");
  expect_refusal("y = arange(stop=9223372036854775807, start=-5)", "overflows 64 bits");
}

TEST_F(Limits, SizesOfARun) {
  const std::string last_of_a_square = R"(
    square = broadcast(arange(stop=n), shape=[n, n])
    output y = pick(reshape(square, shape=[-1]), axis=0, index=-1))";
  expect_refusal_of_run(last_of_a_square, int64_t{1} << 25, "at most 2^48 elements");
  expect_refusal_of_run(last_of_a_square, int64_t{1} << 33, "overflows 64 bits");
  expect_refusal_of_run("output y = arange(stop=n)", int64_t{1} << 45, "cannot allocate");
}

}  // namespace
}  // namespace frit::host
