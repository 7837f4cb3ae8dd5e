#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include "command.hpp"

namespace frit::cli {
namespace {

using ::testing::HasSubstr;

const std::string kScaledRows = R"(frit 1
size n hint=2
weights: f32[3] = prim.constant(values=[0.5, 2, -1])
output y = mul(cast(reshape(arange(stop=n), shape=[n, 1]), dtype=f32), weights)
)";

std::string little_endian(uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string padded(std::string bytes) {
  bytes.resize((bytes.size() + 63) / 64 * 64);
  return bytes;
}

/// A file as docs/saved.md describes it, made with none of Frit's code.
std::string saved_file(const std::vector<std::pair<std::string, std::string>>& sections) {
  std::string body;
  for (const auto& [name, contents] : sections) {
    body += padded(little_endian(contents.size()) + name) + padded(contents);
  }
  return padded("\x89\x46RIT\r\n\x1a" + little_endian(1) + little_endian(64 + body.size()) +
                little_endian(XXH3_64bits(body.data(), body.size()))) +
         body;
}

class SavedCommand : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("g.frit", kScaledRows);
  }

  [[nodiscard]] int cache_entries(const std::string& name) const {
    int count = 0;
    std::error_code missing;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder / name, missing)) {
      count += entry.is_regular_file() ? 1 : 0;
    }
    return count;
  }

  static constexpr const char* kRows = "y: f32[2, 3] = [0, 0, -0, 0.5, ...]";
  static constexpr const char* kCacheOn = "FRIT_CACHE_MEGABYTES= FRIT_CACHE_DIR=cache";
};

TEST_F(SavedCommand, EveryCommandTakesASavedExecutable) {
  ASSERT_EQ(frit("compile g.frit --accumulation relaxed -o g.fritx"), 0) << err;
  ASSERT_EQ(frit("run g.fritx --check --json", kCacheOn), 0) << err;
  EXPECT_EQ(cache_entries("cache"), 0) << "the saved code was not used";
  ASSERT_EQ(frit("explain g.fritx"), 0) << err;
  EXPECT_THAT(out, HasSubstr("accumulation relaxed"));
  ASSERT_EQ(frit("compile g.fritx --emit graph -o -"), 0) << err;
  EXPECT_THAT(out, HasSubstr("values=[0.5, 2, -1]"));
  ASSERT_EQ(frit("compile g.fritx -o again.fritx"), 0) << err;
  ASSERT_EQ(frit("bench again.fritx"), 0) << err;
  EXPECT_THAT(out, HasSubstr("for 1 kernel"));
}

TEST_F(SavedCommand, CodeForAnotherTargetIsCompiledAgain) {
  for (const std::string target : {"neon", "sse4", "sm_90", "gfx942"}) {
    ASSERT_EQ(frit("compile g.frit -o g.fritx --target " + target), 0) << err;
    ASSERT_EQ(frit("run g.fritx"), 0) << err;
    EXPECT_THAT(out, HasSubstr(kRows));
  }
  ASSERT_EQ(frit("run g.fritx --engine sim:gfx942"), 0) << err;
  EXPECT_THAT(out, HasSubstr(kRows));
}

// This file must never be made again: every release has to run it. If a change to `Program` breaks
// this test, raise `kProgramVersion`.
TEST_F(SavedCommand, AFileOfTheFirstReleaseRuns) {
  ASSERT_EQ(frit("run '" FRIT_EXAMPLES "/../tests/cli/version1.fritx' --check"), 0) << err;
  EXPECT_THAT(out, HasSubstr("y: f32[2, 2] = [10, 13, 28, 40]"));
}

TEST_F(SavedCommand, TheGraphIsReadWhateverElseChanges) {
  const std::string graph = "frit 1\nw: u8[3] = prim.constant(data=1)\noutput y = add(w, w)\n";
  const std::string options = "accumulation strict\nfpmath strict\nfusion 1\nnew_option 7\n";
  const std::string later_program(1, 2 * 63);
  for (const std::string& program : {later_program, std::string(1, 2 * 1), std::string(1, 2 * 4)}) {
    write("g.fritx",
          saved_file({{"data", "unused"},
                      {"graph", graph},
                      {"new section", "?"},
                      {"options", options},
                      {"program", program},
                      {"target", "HasWings 1\nfamily F\ninstruction_set x86-64\nname n\n"},
                      {"data", "\1\2\3"}}));
    ASSERT_EQ(frit("run g.fritx"), 0) << err;
    EXPECT_THAT(out, HasSubstr("y: u8[3] = [2, 4, 6]"));
  }
  write("g.fritx", saved_file({{"graph", "frit 1\ny = prim.fly()\n"},
                               {"options", options},
                               {"program", later_program}}));
  EXPECT_EQ(frit("run g.fritx"), 1);
  EXPECT_THAT(err, HasSubstr("its program has version 63"));
  EXPECT_THAT(err, HasSubstr("unknown primitive"));
}

TEST_F(SavedCommand, WhatIsWrongWithAFileIsNamed) {
  ASSERT_EQ(frit("compile g.frit -o g.fritx"), 0) << err;
  const std::string good = read("g.fritx");
  const auto with_byte = [&](size_t position, char byte) {
    return std::string(good).replace(position, 1, 1, byte);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {good.substr(0, 5), "is cut off after 5 bytes"},
      {good.substr(0, 200), "is cut off: it has 200 of its " + std::to_string(good.size())},
      {good + "\n", "is damaged: it has"},
      {with_byte(8, 2), "has format version 2, which needs a newer Frit"},
      {with_byte(70, 1), "is damaged: a section runs past its end"},
      {with_byte(good.size() - 60, 1), "is damaged: its checksum does not match"},
      {saved_file({}), "has no section 'program'"}};
  for (const auto& [contents, words] : cases) {
    write("bad.fritx", contents);
    EXPECT_EQ(frit("run bad.fritx"), 1) << words;
    EXPECT_THAT(err, HasSubstr("bad.fritx: the file " + words));
  }
  EXPECT_EQ(frit("compile g.frit -o missing/g.fritx"), 1);
  EXPECT_THAT(err, HasSubstr("cannot write missing/g.fritx"));
}

TEST_F(SavedCommand, TheEnvironmentPlacesTheCache) {
  const std::string unset = "FRIT_CACHE_MEGABYTES= FRIT_CACHE_DIR= HOME=$PWD/home XDG_CACHE_HOME=";
  ASSERT_EQ(frit("run g.frit --time", unset), 0) << err;
  ASSERT_EQ(frit("run g.frit", unset + " FRIT_CACHE_MEGABYTES=0"), 0) << err;
  EXPECT_EQ(cache_entries("home"), 0);
  const std::vector<std::pair<std::string, std::string>> places{
      {unset, "home/.cache/frit"}, {unset + "$PWD/xdg", "xdg/frit"}, {kCacheOn, "cache"}};
  for (const auto& [environment, place] : places) {
    ASSERT_EQ(frit("run g.frit", environment) + frit("run g.frit", environment), 0) << err;
    EXPECT_THAT(out, HasSubstr(kRows));
    EXPECT_GT(cache_entries(place), 0) << place;
  }
  EXPECT_EQ(frit("run g.frit", "FRIT_CACHE_MEGABYTES=1 FRIT_CACHE_DIR=g.frit/cache"), 0) << err;
  EXPECT_EQ(frit("run g.frit", "FRIT_CACHE_MEGABYTES=1G"), 1);
  EXPECT_THAT(err, HasSubstr("FRIT_CACHE_MEGABYTES: '1G' is not a whole number"));
}

TEST_F(Command, BenchCountsTheWorkAtTheGivenSizes) {
  write("g.frit", R"(frit 1
      size n
      input a: f32[n, 32]
      input "b\"": f32[32, 16]
      input c: f32[7]
      output "product\x0a" = matmul(a, "b\"")
      output shifted = add(mul(c, 2), 1))");
  ASSERT_EQ(frit("bench g.frit --dim n=10 --json --trace trace.json"), 0) << err;
  std::map<std::string, std::pair<double, double>> work;
  const nlohmann::json kernels = nlohmann::json::parse(out)["kernels"];
  for (const nlohmann::json& kernel : kernels) {
    work[kernel["ops"].back()] = {kernel["bytes"], kernel["flops"]};
    EXPECT_GE(kernel["tasks"], 1);
  }
  const decltype(work) expected{{"product\n", {4 * (320 + 512 + 160), 2 * 10 * 32 * 16}},
                                {"shifted", {4 * (7 + 7), 2 * 7}}};
  EXPECT_EQ(work, expected);

  const nlohmann::json events = nlohmann::json::parse(read("trace.json"))["traceEvents"];
  ASSERT_GE(events.size(), 1 + (2 * 5));
  EXPECT_EQ(events[2]["name"], "kernel1");
  EXPECT_EQ(events[2]["args"]["ops"], kernels[1]["ops"]);
  EXPECT_GE(events[2]["ts"], events[1]["dur"]);
}

}  // namespace
}  // namespace frit::cli
