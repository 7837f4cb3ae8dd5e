#include <nlohmann/json.hpp>

#include "command.hpp"

namespace frit::cli {
namespace {

using ::testing::HasSubstr;
using Json = nlohmann::json;

const std::string kAffine =
    "frit 1\nsize n hint=5\ninput x: f32[n]\noutput y = add(mul(x, 2), 1)\n";

std::string example(const std::string& name) {
  return "'" FRIT_EXAMPLES "/" + name + ".frit'";
}

TEST_F(Command, EachExampleIsOneKernelThatMatchesTheReference) {
  for (const std::string& arguments :
       {example("block_tail") + " --dim rows=19", example("attention_weights") + " --dim length=21",
        example("embedding") + " --dim length=7"}) {
    ASSERT_EQ(frit("run --check --json " + arguments), 0) << err;
    const Json report = Json::parse(out);
    EXPECT_EQ(report["kernels"], 1) << arguments;
    EXPECT_EQ(report["outputs"][0]["check"]["passed"], true) << arguments;
  }
}

TEST_F(Command, RunShowsSizesAndTheFirstElements) {
  write("g.frit", "frit 1\nsize n hint=5\noutput y = arange(start=3, stop=n + 3)\n");
  ASSERT_EQ(frit("run g.frit"), 0) << err;
  EXPECT_EQ(out, "size    n = 5\noutput  y: i64[5] = [3, 4, 5, 6, ...]\nran     1 kernel\n");
  ASSERT_EQ(frit("run --dim 'n = 0' g.frit --check"), 0) << err;
  EXPECT_THAT(out, HasSubstr("y: i64[0] = []"));
}

TEST_F(Command, RandomInputsFollowTheSeed) {
  write("g.frit", kAffine);
  ASSERT_EQ(frit("run g.frit -o a") + frit("run g.frit -o b") + frit("run g.frit --seed 1 -o c"),
            0);
  EXPECT_EQ(read("a/y.npy"), read("b/y.npy"));
  EXPECT_NE(read("a/y.npy"), read("c/y.npy"));
}

TEST_F(Command, ResultsAreTheSameForAnyNumberOfThreads) {
  write("g.frit", "frit 1\ninput x: f32[300007]\noutput y = sum(exp(x))\n");
  ASSERT_EQ(frit("run g.frit -o a", "FRIT_NUM_THREADS=1"), 0) << err;
  ASSERT_EQ(frit("run g.frit -o b", "FRIT_NUM_THREADS=3"), 0) << err;
  EXPECT_EQ(read("a/y.npy"), read("b/y.npy"));
  EXPECT_EQ(frit("run g.frit", "FRIT_NUM_THREADS=many"), 1);
  EXPECT_THAT(err, HasSubstr("FRIT_NUM_THREADS must be a number"));
}

TEST_F(Command, TimeRunsFusedAndUnfused) {
  write("g.frit", kAffine);
  ASSERT_EQ(frit("run g.frit --time --json"), 0) << err;
  EXPECT_EQ(Json::parse(out)["time"]["unfused_kernels"], 2);
}

TEST_F(Command, ExplainHasThreeForms) {
  ASSERT_EQ(frit("explain " + example("block_tail")), 0) << err;
  EXPECT_THAT(out, HasSubstr("biased, activated, summed, y"));
  EXPECT_THAT(out, HasSubstr("1 kernel in place of 4"));
  ASSERT_EQ(frit("explain --json " + example("block_tail")), 0) << err;
  EXPECT_EQ(Json::parse(out)["kernels"][0]["outputs"], Json::array({"y"}));
  ASSERT_EQ(frit("explain --dot " + example("block_tail")), 0) << err;
  EXPECT_THAT(out, HasSubstr("kernel0 -> output0;"));
}

TEST_F(Command, ExplainShowsTheTypesThatTheModesChoose) {
  write("g.frit", "frit 1\ninput x: bf16[4096]\noutput y = sum(x)\n");
  ASSERT_EQ(frit("explain g.frit", "FRIT_DEFAULT_FPMATH_MODE="), 0) << err;
  EXPECT_THAT(out, HasSubstr("fpmath strict: f32 is never narrowed\naccumulation strict:\n"
                             "  y sums bf16 in f32, and the totals of its blocks in f64\n"));
  ASSERT_EQ(frit("explain g.frit --accumulation F16"), 0) << err;
  EXPECT_THAT(out, HasSubstr("accumulation f16:\n  y sums bf16 in f16\n"));
  EXPECT_EQ(frit("run g.frit --accumulation s32"), 1);
  EXPECT_THAT(err, HasSubstr("y: the accumulation mode s32 cannot sum bf16"));
  ASSERT_EQ(frit("compile g.frit --accumulation any --emit llvm -o -"), 0) << err;
  EXPECT_THAT(out, ::testing::Not(HasSubstr("double")));

  const std::vector<std::pair<std::string, std::vector<std::string>>> permitted{
      {"strict", {}},
      {"bf16", {"bf16", "tf32"}},
      {"f16", {"f16", "tf32"}},
      {"tf32", {"tf32"}},
      {"any", {"bf16", "f16", "tf32"}}};
  for (const auto& [mode, formats] : permitted) {
    ASSERT_EQ(frit("explain g.frit --json --fpmath " + mode), 0) << err;
    EXPECT_EQ(Json::parse(out)["narrow_formats"], Json(formats));
  }
}

TEST_F(Command, TheEnvironmentGivesTheDefaultFpmathMode) {
  write("g.frit", kAffine);
  ASSERT_EQ(frit("explain g.frit", "FRIT_DEFAULT_FPMATH_MODE=BF16"), 0) << err;
  EXPECT_THAT(out, HasSubstr("fpmath bf16: f32 may be narrowed to bf16, tf32"));
  ASSERT_EQ(frit("explain g.frit --fpmath strict", "FRIT_DEFAULT_FPMATH_MODE=any"), 0) << err;
  EXPECT_THAT(out, HasSubstr("fpmath strict"));
  EXPECT_EQ(frit("run g.frit", "FRIT_DEFAULT_FPMATH_MODE=tf33"), 1);
  EXPECT_THAT(err, HasSubstr("FRIT_DEFAULT_FPMATH_MODE: unknown fpmath mode 'tf33'"));
}

TEST_F(Command, NamesStayText) {
  write("g.frit", R"(frit 1
    input "a\"] \\N &lt;": f32[2]
    output "../100%" = neg("a\"] \\N &lt;"))");
  ASSERT_EQ(frit("explain g.frit --dot"), 0) << err;
  EXPECT_THAT(out, HasSubstr(R"([label="a\"] \\N &amp;lt;"];)"));
  ASSERT_EQ(frit("run g.frit -o results --json"), 0) << err;
  EXPECT_EQ(Json::parse(out)["inputs"][0]["name"], R"(a"] \N &lt;)");
  EXPECT_TRUE(exists(folder / "results" / "..%2F100%25.npy"));
}

TEST_F(Command, CompileEmitsEachStage) {
  write("g.frit", kAffine);
  ASSERT_EQ(frit("compile g.frit --emit graph -o primitives.frit"), 0) << err;
  EXPECT_EQ(frit("run primitives.frit --check"), 0) << err;
  ASSERT_EQ(frit("compile g.frit --emit kernel -o -"), 0) << err;
  EXPECT_THAT(out, HasSubstr("store"));
  ASSERT_EQ(frit("compile g.frit --emit LLVM --target avx2 -o -"), 0) << err;
  EXPECT_THAT(out, HasSubstr("<8 x float>"));
  ASSERT_EQ(frit("compile g.frit --emit asm --target neon -o -"), 0) << err;
  EXPECT_THAT(out, HasSubstr(".4s"));
}

TEST_F(Command, TheEmittedGraphHasTheChosenOutputsAndSizes) {
  write("g.frit", kAffine + "output z = exp(x)\n");
  ASSERT_EQ(frit("compile g.frit --select y --fix n=7 --emit graph -o -"), 0) << err;
  EXPECT_THAT(out, ::testing::Not(HasSubstr("exp")));
  write("chosen.frit", out);
  ASSERT_EQ(frit("run chosen.frit --json"), 0) << err;
  const Json outputs = Json::parse(out)["outputs"];
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_EQ(outputs[0]["name"], "y");
  EXPECT_EQ(outputs[0]["shape"], Json::array({7}));
  EXPECT_EQ(frit("compile g.frit --select w --emit graph -o -"), 1);
  EXPECT_THAT(err, HasSubstr("no output 'w'"));
}

TEST_F(Command, MisuseExitsWithTwo) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "Usage"},
      {"launch", "launch"},
      {"run", "FILE"},
      {"run g.frit --fast", "--fast"},
      {"run g.frit --dim n", "NAME=SIZE"},
      {"run g.frit --dim n=1.5", "'1.5' is not an integer"},
      {"run g.frit --dim n=1 --dim n=2", "'n' is given twice"},
      {"run g.frit --seed -1", "'-1' is not an integer"},
      {"explain g.frit --dot --json", "excludes"},
      {"compile g.frit -o -", "a saved executable is not text"},
      {"compile g.frit --emit ptx -o x", "ptx"}};
  for (const auto& [arguments, words] : cases) {
    EXPECT_EQ(frit(arguments), 2) << arguments;
    EXPECT_THAT(err, HasSubstr(words));
  }
  EXPECT_EQ(frit("--help"), 0);
}

TEST_F(Command, FailureExitsWithOne) {
  write("g.frit", kAffine);
  write("bad.frit", "frit 1\ninput x f32[2]\n");
  ASSERT_EQ(frit("run g.frit -o results"), 0) << err;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run missing.frit", "cannot read missing.frit: No such file"},
      {"run .", "cannot read .: Is a directory"},
      {"explain bad.frit", "bad.frit: line 2, column 9"},
      {"run g.frit --dim m=1", "no size 'm'"},
      {"run g.frit --dim n=-1", "size n must be at least 0"},
      {"run g.frit --dim n=99999999999999", "cannot allocate"},
      {"run g.frit --input z=results/y.npy", "no input 'z'"},
      {"run g.frit --input x=x.npy", "cannot read x.npy: No such file"},
      {"run g.frit --engine tpu", "no engine 'tpu'"},
      {"run g.frit -o g.frit", "cannot make the folder g.frit"},
      {"compile g.frit --emit asm --target pdp11 -o x", "pdp11"},
      {"compile g.frit --emit graph -o missing/x", "cannot write missing/x"}};
  for (const auto& [arguments, words] : cases) {
    EXPECT_EQ(frit(arguments), 1) << arguments;
    EXPECT_THAT(err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace frit::cli
