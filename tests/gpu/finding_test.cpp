// Which GPUs a driver gives, and with which targets.
#include <sys/wait.h>
#include <unistd.h>

#include "gpu/driven.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

GpuList with_gpus(const std::string& vendor, std::vector<stand_in::Gpu> gpus, int driver = 13000) {
  machine().reset();
  machine().setup = {.gpus = std::move(gpus), .driver_version = driver};
  return open_stand_in(vendor);
}

/// The name of the target, or else the problem.
std::string outcome(const GpuList& list) {
  return list.devices.empty() ? list.problems.at(0) : std::string(list.devices[0]->target().name);
}

TEST(FindingGpus, WhatIsMissingIsAReason) {
  EXPECT_THAT(open_cuda("/no/such/libcuda.so.1").problems,
              ElementsAre(HasSubstr("CUDA: no driver (/no/such/libcuda.so.1: ")));
  EXPECT_THAT(open_hip({{"libm.so.6"}}).problems,
              ElementsAre("HIP: the driver is too old: libm.so.6 lacks hipInit"));
  EXPECT_EQ(outcome(with_gpus("cuda", {})), "CUDA: the driver finds no device");
  EXPECT_EQ(outcome(with_gpus("hip", {})), "HIP: the driver finds no device");

  machine().reset();
  machine().inject = [](const std::string& /*call*/) { return stand_in::Unknown; };
  EXPECT_EQ(outcome(open_stand_in("cuda")), "CUDA: cuInit failed with an unknown error (999)");
}

TEST(FindingGpus, NvidiaTakesTheLatestRowThatTheGpuAndTheDriverRun) {
  const auto target = [](int capability, int driver = 13000) {
    return outcome(with_gpus("cuda", {{.compute_capability = capability}}, driver));
  };
  EXPECT_EQ(target(75), "sm_75");
  EXPECT_EQ(target(90), "sm_90");
  EXPECT_EQ(target(101), "sm_100");
  EXPECT_EQ(target(150), "sm_121");
  EXPECT_EQ(target(90, 12040), "sm_90");
  EXPECT_EQ(target(90, 12020), "sm_87");
  EXPECT_EQ(target(121, 12080), "sm_120");
  EXPECT_THAT(target(61), AllOf(HasSubstr("cuda:0: no target"), HasSubstr("capability 6.1")));
}

TEST(FindingGpus, AmdTakesTheRowOfItsProcessor) {
  const auto target = [](const std::string& name) {
    return outcome(with_gpus("hip", {{.architecture = name}}));
  };
  EXPECT_EQ(target("gfx1100"), "gfx1100");
  EXPECT_EQ(target("gfx942:sramecc-:xnack-"), "gfx942");
  EXPECT_EQ(target("gfx90a:sramecc+:xnack-"), "gfx90a:sramecc+");
  EXPECT_EQ(target("gfx9999"), "hip:0: the database has no target for gfx9999");
}

TEST(FindingGpus, ATargetHasTheDevicesOwnNumbersAndTakesNoContext) {
  for (const std::string vendor : {"cuda", "hip"}) {
    const GpuList list = with_gpus(vendor, {{.multiprocessors = 7, .shared_bytes = 40'000}});
    EXPECT_EQ(list.devices.at(0)->target().tuning.cores, 7);
    EXPECT_EQ(list.devices.at(0)->target().gpu->shared_bytes, 40'000);
    EXPECT_EQ(machine().retained_contexts, 0);
  }
}

TEST(FindingGpus, OneThatIsTooOldKeepsTheNumbersOfTheOthers) {
  const GpuList list = with_gpus("cuda", {{.compute_capability = 52}, {}});
  ASSERT_EQ(list.devices.size(), 1);
  EXPECT_EQ(list.devices[0]->name(), "cuda:1");
  EXPECT_THAT(list.problems, ElementsAre(HasSubstr("cuda:0: ")));
}

TEST(FindingGpus, ADeviceRunsOnlyTheTargetsThatItsVendorAllows) {
  const auto running = [](const GpuList& list) {
    std::vector<std::string_view> names;
    for (const std::string_view name : {"avx2", "sm_80", "sm_90a", "sm_100a", "sm_100f", "sm_103a",
                                        "sm_120", "gfx90a", "gfx90a:sramecc+", "gfx942"}) {
      if (list.devices.at(0)->can_run(find_target(name))) names.push_back(name);
    }
    return names;
  };
  EXPECT_THAT(running(with_gpus("cuda", {{.compute_capability = 103}})),
              ElementsAre("sm_80", "sm_100f", "sm_103a"));
  EXPECT_THAT(running(with_gpus("cuda", {{.compute_capability = 120}})),
              ElementsAre("sm_80", "sm_120"));
  EXPECT_THAT(running(with_gpus("hip", {{.architecture = "gfx90a:sramecc-"}})),
              ElementsAre("gfx90a"));

  const GpuList list = with_gpus("cuda", {{}});
  Target simulated = list.devices[0]->target();
  simulated.gpu->is_simulated = true;
  EXPECT_FALSE(list.devices[0]->can_run(simulated));
}

TEST(FindingGpus, AForkedChildGetsAnErrorAndLeavesTheDriverAlone) {
  const GpuList list = with_gpus("cuda", {{}});
  const pid_t child = fork();
  if (child == 0) {
    machine().call_counts.clear();
    EXPECT_THAT([&] { return list.devices[0]->allocate(4); },
                fails_with(Status::RuntimeError, "forked"));
    _exit(HasFailure() || !machine().call_counts.empty() ? 1 : 0);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace frit::impl::testing
