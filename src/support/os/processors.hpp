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

}  // namespace frit::impl
