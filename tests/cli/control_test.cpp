// The commands, on a graph with a loop and a branch.
#include <nlohmann/json.hpp>

#include "command.hpp"

namespace frit::cli {
namespace {

class CommandWithControl : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("g.frit", R"(frit 1
      size n hint=5
      input x: f32[n, 8]
      first = branch(condition=n - 100)
      second = otherwise(first, sum(x, axes=[0]))
      start = end_branch(second, amax(x, axes=[0]))
      body = loop(counter=t, count=n)
        h = carry(body, start)
        next = tanh(add(h, pick(x, axis=0, index=t)))
      last, all = end_loop(body, next, next)
      length = measure(argmax(last), name=m)
      output y = slice(all, axis=1, stop=m))");
  }
};

TEST_F(CommandWithControl, RunChecksAndTimesItAlsoOnceSaved) {
  EXPECT_EQ(frit("run g.frit --check --time"), 0) << err;
  EXPECT_EQ(frit("compile g.frit -o g.fritx"), 0) << err;
  EXPECT_EQ(frit("run g.fritx --check --dim n=101 --json"), 0) << err;
  const auto report = nlohmann::json::parse(out);
  EXPECT_EQ(report.at("sizes"), nlohmann::json({{"n", 101}}));
  EXPECT_EQ(report.at("outputs")[0].at("shape")[0], 101);
}

TEST_F(CommandWithControl, ExplainSaysWhatEachKernelIsWithin) {
  EXPECT_EQ(frit("explain g.frit"), 0) << err;
  EXPECT_THAT(out, ::testing::HasSubstr("within   otherwise of 'first'"));
  EXPECT_EQ(frit("explain g.frit --dot"), 0) << err;
  EXPECT_THAT(out, ::testing::HasSubstr("within loop 'body'"));
}

TEST_F(CommandWithControl, BenchGivesNoRatesForSubgraphsAndTracesOnlyWhatRan) {
  ASSERT_EQ(frit("bench g.frit --json --trace trace.json"), 0) << err;
  const auto kernels = nlohmann::json::parse(out).at("kernels");
  EXPECT_EQ(kernels.front().at("seconds"), 0);
  EXPECT_TRUE(kernels[1].at("bytes").is_null());
  EXPECT_FALSE(kernels.back().at("bytes").is_null());
  const auto trace = nlohmann::json::parse(read("trace.json"));
  EXPECT_EQ(trace.at("traceEvents")[1].at("name"), "kernel1");
  EXPECT_EQ(trace.at("traceEvents")[1].at("ts"), 0);
}

}  // namespace
}  // namespace frit::cli
