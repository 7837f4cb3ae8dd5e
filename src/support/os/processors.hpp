// How much of the machine this process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace frit::impl {

/// How many threads of this process can run at once, given its affinity and its cgroup's quota.
[[nodiscard]] int usable_processors();

/// The tightest quota of processor time among the process's cgroups and their ancestors, in whole
/// processors, rounded up. `root` is where /proc and /sys lie.
[[nodiscard]] std::optional<int> cgroup_quota(const std::filesystem::path& root = "/");

/// Whether this process is a fork that has started no program since. It lacks the threads that its
/// parent's libraries had started.
[[nodiscard]] bool is_forked_child();

/// Asks the system to let all the threads of this process use the tile registers of x86-64, and
/// says whether it does. Their state makes the frame of a signal 8 KiB larger.
[[nodiscard]] bool may_use_tile_registers();

/// The optional instructions of AArch64 that the system lets a process use. Elsewhere, none.
struct ArmExtensions {
  bool dot_products = false;
  bool int8_matrices = false;
  bool bfloat16 = false;
};
[[nodiscard]] ArmExtensions arm_extensions();

/// Sets what debuggers and lists of processes call the calling thread: at most 15 characters.
void name_this_thread(const char* name);

}  // namespace frit::impl
