#include "support/os/processors.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace frit::impl {
namespace {

/// Of the main thread, since a host may have bound the caller alone to one processor.
int processors_in_affinity() {
  std::array<cpu_set_t, 8> sets{};  // Linux has at most 8,192 processors.
  if (sched_getaffinity(getpid(), sizeof(sets), sets.data()) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  return CPU_COUNT_S(sizeof(sets), sets.data());
}

/// Version 2 of cgroups has both numbers in one file, and version 1 a file for each.
std::optional<int> quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

/// The kernel's own record, for a fork that took place before the library was loaded.
bool started_as_fork() {
  constexpr int kFieldsBeforeFlags = 6;
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::ifstream file("/proc/self/stat");
  const std::string line(std::istreambuf_iterator<char>(file), {});
  std::istringstream fields(line.substr(line.rfind(')') + 1));  // After the program's name.
  std::string skipped;
  for (int field = 0; field < kFieldsBeforeFlags; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

bool has_forked = started_as_fork();
[[maybe_unused]] const int kNoteForks = pthread_atfork(nullptr, nullptr, [] { has_forked = true; });

}  // namespace

std::optional<int> cgroup_quota(const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "number:controllers:path". Version 2 names no controllers.
  std::string number;
  std::string controllers;
  std::string path;
  while (getline(getline(getline(groups, number, ':'), controllers, ':'), path)) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    // A container may see its own group at the top, whatever the path says.
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      const auto quota = quota_in(root / "sys/fs/cgroup" / controllers / group.relative_path());
      if (quota) tightest = std::min(*quota, tightest.value_or(*quota));
      if (!group.has_relative_path()) break;
    }
  }
  return tightest;
}

int usable_processors() {
  const int allowed = std::max(processors_in_affinity(), 1);
  return std::min(allowed, cgroup_quota().value_or(allowed));
}

bool is_forked_child() {
  return has_forked;
}

bool may_use_tile_registers() {
#if defined(__x86_64__)
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int kTileData = 18;
  static const bool kIsGranted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return kIsGranted;
#else
  return false;
#endif
}

ArmExtensions arm_extensions() {
#if defined(__aarch64__)
  return {.dot_products = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .int8_matrices = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0,
          .bfloat16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0};
#else
  return {};
#endif
}

void name_this_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
}

}  // namespace frit::impl
