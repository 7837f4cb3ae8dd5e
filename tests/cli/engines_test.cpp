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

}  // namespace
}  // namespace frit::cli
