// `frit devices`, and the other commands on GPUs. The drivers are the stand-ins of tests/gpu, which
// load real code but do not perform it.
#include <nlohmann/json.hpp>

#include "command.hpp"

namespace frit::cli {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Engines : public Command {
 protected:
  /// The environment of a machine with no GPUs but the stand-ins of these vendors.
  static std::string with_drivers(const std::vector<std::string>& vendors = {}) {
    std::string environment = "CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 LD_LIBRARY_PATH=";
    for (const std::string& vendor : vendors) environment += "'" FRIT_STAND_INS "/" + vendor + "':";
    return environment + "$LD_LIBRARY_PATH";
  }

  Json json(const std::string& arguments, const std::string& environment) {
    EXPECT_EQ(frit(arguments + " --json", environment), 0) << err;
    return Json::parse(out);
  }
};

TEST_F(Engines, WithoutADriverThereIsTheCpuAndAReason) {
  const Json report = json("devices", with_drivers());
  ASSERT_EQ(report["engines"].size(), 1);
  EXPECT_EQ(report["engines"][0]["name"], "cpu");
  EXPECT_EQ(report["engines"][0]["architecture"]["capabilities"],
            json("arch host", "")["capabilities"]);
  ASSERT_EQ(frit("devices", with_drivers()), 0) << err;
  EXPECT_THAT(out, AllOf(HasSubstr("cpu: "), HasSubstr("VectorBytes"), HasSubstr("No GPU: CUDA: "),
                         HasSubstr("; HIP: "), Not(HasSubstr("sim:"))));

  EXPECT_EQ(frit("run none.frit --engine 'CUDA : 0'", with_drivers()), 1);
  EXPECT_THAT(err, HasSubstr("there is no engine 'cuda:0': CUDA: "));
}

TEST_F(Engines, DevicesShowsTheGpusOfBothVendors) {
  const Json report = json("devices", with_drivers({"cuda", "hip"}));
  std::vector<std::string> found;
  for (const Json& entry : report["engines"]) {
    if (entry["kind"] != "gpu") continue;
    found.push_back(entry["name"].get<std::string>() + " " +
                    entry["architecture"]["processor"].get<std::string>());
  }
  EXPECT_THAT(found, ElementsAre("cuda:0 sm_90", "cuda:1 sm_90", "hip:0 gfx942", "hip:1 gfx942"));
  EXPECT_TRUE(report["why_no_gpu"].is_null());

  EXPECT_EQ(frit("run none.frit --engine cuda:2", with_drivers({"cuda"})), 1);
  EXPECT_THAT(err, HasSubstr("there is no engine 'cuda:2': this machine has cuda:0, cuda:1"));
}

TEST_F(Engines, RunChecksAGraphOnASimulator) {
  for (const std::string engine : {"'SIM: sm_90'", "sim:gfx942"}) {
    const Json report =
        json("run '" FRIT_EXAMPLES "/block_tail.frit' --dim rows=3 --check --engine " + engine, "");
    EXPECT_EQ(report["outputs"][0]["check"]["passed"], true) << engine;
  }
}

TEST_F(Engines, RunMovesTensorsToAGpuAndBack) {
  write("g.frit",
        "frit 1\ninput x: i32[5] strides=[2]\nscalar k: i32\noutput y = add(x, k) reuses=x\n");
  ASSERT_EQ(frit("run g.frit -o first"), 0) << err;
  for (const std::string vendor : {"cuda", "hip"}) {
    // No kernel takes place, so the update leaves its input, and the check must notice.
    EXPECT_EQ(frit("run g.frit --input x=first/y.npy --check -o second --engine " + vendor + ":1",
                   with_drivers({vendor})),
              1);
    EXPECT_EQ(err,
              "frit: no file is given for the inputs [k], so they are random\n"
              "frit: output 'y' differs from the reference\n");
    EXPECT_EQ(read("second/y.npy"), read("first/y.npy"));
    std::filesystem::remove_all(folder / "second");
  }
}

TEST_F(Engines, CompilingForAGpuNeedsNone) {
  write("g.frit", "frit 1\ninput x: f32[2]\noutput y = neg(x)\n");
  ASSERT_EQ(frit("compile g.frit --target ' SM_90' --emit asm -o -", with_drivers()), 0) << err;
  EXPECT_THAT(out, HasSubstr(".target sm_90"));
  ASSERT_EQ(frit("compile g.frit --target gfx942 --emit asm -o -", with_drivers()), 0) << err;
  EXPECT_THAT(out, HasSubstr("s_endpgm"));
  EXPECT_EQ(json("explain g.frit --target gfx942", "")["kernels"].size(), 1);
  EXPECT_EQ(frit("explain g.frit --target gfx9"), 1);
}

}  // namespace
}  // namespace frit::cli
