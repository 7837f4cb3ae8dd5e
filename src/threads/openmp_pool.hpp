#pragma once

#include <memory>
#include <optional>

#include "threads/team.hpp"

namespace frit::impl {

/// Takes its teams from the OpenMP runtime that the host has loaded, as PyTorch does. That
/// runtime's threads spin after each of the host's own ops, and would fight a second pool for the
/// processors. Without a `limit` or FRIT_NUM_THREADS, a team is as large as the host has set.
///
/// The process's own pool stands in if there is no such runtime, and in a forked child, where the
/// runtime would wait for ever for its parent's threads.
[[nodiscard]] std::unique_ptr<ThreadPool> make_openmp_pool(std::optional<int> limit);

}  // namespace frit::impl
