#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "command.hpp"

namespace frit::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Json = nlohmann::json;

class Arch : public Command {
 protected:
  Json json(const std::string& arguments, const std::string& environment = "") {
    EXPECT_EQ(frit(arguments + " --json", environment), 0) << err;
    return Json::parse(out);
  }

  /// Saves `row` alone with `patch` applied, and gives the environment that selects it.
  std::string patched_host(const Json& patch, const std::string& row = "host") {
    EXPECT_EQ(frit("arch -o host.json " + row), 0) << err;
    Json file = Json::parse(read("host.json"));
    file["architectures"].front().merge_patch(patch);
    write("host.json", file.dump());
    return "FRIT_ARCHITECTURE_FILE=host.json";
  }

  void write_graph(const std::string& type, const std::string& result) {
    write("g.frit", "frit 1\ninput x: " + type + "[256]\noutput y = " + result + "\n");
  }
};

TEST_F(Arch, ShowsOneTarget) {
  const Json target = json("arch GFX942:sramecc+:xnack-");
  EXPECT_EQ(target["version"], 1);
  EXPECT_EQ(target["name"], "gfx942:sramecc+");
  EXPECT_EQ(target["capabilities"].size(), 97);
  EXPECT_EQ(target["capabilities"]["HasMFMA"], true);
  EXPECT_EQ(target["capabilities"]["HasWMMA"], false);
  EXPECT_EQ(target["capabilities"]["MaxLdsSize"], 65536);
  EXPECT_EQ(target["capabilities"].at("DefaultScaleBlockSize"), nullptr);
  EXPECT_EQ(target["types"]["f16"], "native");

  ASSERT_EQ(frit("arch sm_90a"), 0) << err;
  EXPECT_THAT(out, AllOf(HasSubstr("Hopper"), ContainsRegex("HasWGMMA +yes"),
                         ContainsRegex("native .* bf16")));
}

TEST_F(Arch, ComparesByWhatDiffers) {
  const Json differences = json("arch sm_80 sm_90 gfx942")["differences"];
  EXPECT_EQ(differences["capabilities"]["HasTMA"], Json({false, true, nullptr}));
  EXPECT_EQ(differences["types"]["bf16"], Json({"emulated", "native", "emulated"}));
  EXPECT_FALSE(differences["capabilities"].contains("SupportedISA"));
  EXPECT_FALSE(differences["capabilities"].contains("HasWGMMA"));

  ASSERT_EQ(frit("arch gfx90a gfx90a:xnack+"), 0) << err;
  EXPECT_EQ(out, "          gfx90a  gfx90a:xnack+\nHasXnack  no      yes\n");
  ASSERT_EQ(frit("arch gfx1100 gfx1101"), 0) << err;
  EXPECT_THAT(out, HasSubstr("the same"));
}

TEST_F(Arch, ListsByCapabilityAndFamily) {
  ASSERT_EQ(frit("arch"), 0) << err;
  EXPECT_THAT(out, AllOf(HasSubstr("neon"), HasSubstr("gfx1151"), HasSubstr("sm_121")));
  ASSERT_EQ(frit("arch --with HasWMMA --with s_barrier --family 'rdna 3.5'"), 0) << err;
  EXPECT_EQ(out, "gfx1150  RDNA 3.5  amdgcn\ngfx1151  RDNA 3.5  amdgcn\n");
  EXPECT_EQ(json("arch --with HasWMMA --with HasMFMA")["architectures"], Json::array());
}

TEST_F(Arch, BadInputIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"arch gfx942 gfx1103", "the nearest are gfx1100, gfx1101, gfx1102"},
      {"arch --with HasMfma", "the nearest are HasMFMA"},
      {"arch --family Hoper", "the nearest are Hopper"},
      {"arch -o all.txt", "must end in"}};
  for (const auto& [arguments, words] : cases) {
    EXPECT_EQ(frit(arguments), 1) << arguments;
    EXPECT_THAT(err, HasSubstr(words));
  }
  EXPECT_EQ(frit("arch gfx942 --with HasMFMA"), 2);
  EXPECT_EQ(frit("arch --json -o all.json"), 2);
}

TEST_F(Arch, TheEnvironmentCapsTheHost) {
  const std::string least = json("arch host")["instruction_set"] == "x86-64" ? "sse4" : "neon";
  EXPECT_EQ(json("arch host", "FRIT_MAX_CPU_ISA=" + least)["name"], least);
  EXPECT_EQ(json("arch host", "FRIT_MAX_CPU_ISA= FRIT_ARCHITECTURE_FILE="), json("arch host"));
  EXPECT_EQ(frit("devices", "FRIT_MAX_CPU_ISA=avx3"), 1);
  EXPECT_THAT(err, HasSubstr("FRIT_MAX_CPU_ISA: unknown target 'avx3'; the nearest are avx2"));
}

TEST_F(Arch, AFileReplacesTheDatabaseAndChangesTheCode) {
  if (json("arch host")["capabilities"]["HasAVX2"] != true) GTEST_SKIP() << "this needs AVX2";
  write_graph("f16", "exp(x)");
  const std::string compile = "compile g.frit --emit asm -o -";
  ASSERT_EQ(frit(compile), 0) << err;
  EXPECT_THAT(out, AllOf(HasSubstr("vfmadd"), HasSubstr("vcvtph2ps"), ContainsRegex("[yz]mm")));

  const Json narrow{{"VectorBytes", 16}, {"HasFMA", false}, {"HasF16Conversion", false}};
  const std::string file = patched_host({{"capabilities", narrow}}, "avx2");
  ASSERT_EQ(frit(compile, file), 0) << err;
  EXPECT_THAT(out, AllOf(Not(ContainsRegex("vfmadd|vcvtph2ps|[yz]mm")), HasSubstr("xmm")));
  EXPECT_EQ(frit("run g.frit --check", file), 0) << err;
  EXPECT_EQ(json("devices", file)["engines"][0]["architecture"]["capabilities"]["VectorBytes"], 16);
  EXPECT_EQ(frit("arch gfx942", file), 1);
}

TEST_F(Arch, ARowKeepsItsValuesUnlessItAdaptsToTheHost) {
  const auto cores_with = [&](bool adapts) {
    const Json capabilities{{"Cores", 777}, {"AdaptsToHost", adapts}};
    return json("arch host",
                patched_host({{"capabilities", capabilities}}))["capabilities"]["Cores"];
  };
  EXPECT_EQ(cores_with(false), 777);
  EXPECT_EQ(cores_with(true), json("arch host")["capabilities"]["Cores"]);
}

TEST_F(Arch, AMissingOrDamagedFileStopsEveryCommand) {
  write_graph("f32", "neg(x)");
  write("damaged.yaml", "architectures: {");
  for (const std::string file : {"missing.yaml", "damaged.yaml"}) {
    for (const char* command : {"devices", "arch", "arch gfx942", "run g.frit", "explain g.frit",
                                "compile g.frit --emit asm -o -"}) {
      EXPECT_EQ(frit(command, "FRIT_ARCHITECTURE_FILE=" + file), 1) << command;
      EXPECT_THAT(err, AllOf(HasSubstr("FRIT_ARCHITECTURE_FILE"), HasSubstr(file)));
    }
  }
  ASSERT_EQ(frit("arch --family CDNA -o gpus.msgpack"), 0) << err;
  EXPECT_EQ(frit("arch gfx942", "FRIT_ARCHITECTURE_FILE=gpus.msgpack"), 0) << err;
  EXPECT_EQ(frit("run g.frit", "FRIT_ARCHITECTURE_FILE=gpus.msgpack"), 1);
  EXPECT_THAT(err, HasSubstr("'gpus.msgpack' has no CPU that this machine can run"));
}

TEST_F(Arch, EveryTypeThatAFileTakesAwayIsRefusedByName) {
  Json types = json("arch host")["types"];
  for (Json& support : types) support = "unsupported";
  const std::string file = patched_host({{"types", types}});
  EXPECT_EQ(json("devices", file)["engines"][0]["capability_bits"], 0);
  for (const auto& entry : types.items()) {
    write_graph(entry.key(), "flip(x, axes=[0])");
    EXPECT_EQ(frit("run g.frit", file), 1);
    EXPECT_THAT(err, HasSubstr("does not support " + entry.key() + "\n"));
  }
}

TEST_F(Arch, AGraphRunsWithoutTheTypesThatItDoesNotUse) {
  write_graph("f32", "softmax(x)");
  EXPECT_EQ(frit("run g.frit --check", patched_host({{"types", {{"f64", "unsupported"}}}})), 0)
      << err;
}

TEST_F(Arch, ATypeLimitedToStorageMovesButDoesNotCompute) {
  const std::string file = patched_host({{"types", {{"f64", "storage_only"}}}});
  EXPECT_EQ(json("arch host", file)["types"]["c128"], "storage_only");
  write_graph("f64", "exp(cast(flip(x, axes=[0]), dtype=f32))");
  EXPECT_EQ(frit("run g.frit --check", file), 0) << err;
  for (const char* result : {"add(x, x)", "lt(x, x)", "sum(x)"}) {
    write_graph("f64", result);
    for (const char* command :
         {"run g.frit", "explain g.frit", "compile g.frit --emit llvm -o -"}) {
      EXPECT_EQ(frit(command, file), 1) << result;
      EXPECT_THAT(err, HasSubstr("can store and cast f64, but not compute with it"));
    }
  }
}

}  // namespace
}  // namespace frit::cli
