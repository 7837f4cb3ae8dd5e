// The one set of threads that Frit starts in a process. It serves the teams of all callers, the
// runs of out-of-order streams, and compiling. A forked child starts a set of its own.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "threads/team.hpp"

namespace frit::impl {

/// FRIT_NUM_THREADS, which is read once. A bad setting is an `Error`.
[[nodiscard]] std::optional<int> configured_threads();

/// Its teams have at most `limit` members. A team only gets helpers while the process has
/// processors to spare, so many callers at once work mostly alone.
[[nodiscard]] std::unique_ptr<ThreadPool> make_process_pool(int limit);
/// The same with the default limit: FRIT_NUM_THREADS, or else OMP_NUM_THREADS, or else the
/// processors that the process may use.
[[nodiscard]] const ThreadPool& default_pool();

/// Work for the background, in list nodes so that handing it over cannot fail. It does not throw.
using Errands = std::list<std::function<void()>>;

/// Lets `count` errands run at once. It is an `Error` if not even one thread can be started.
void reserve_background_threads(int count);
/// Takes all of `errands`. Threads must have been reserved.
void run_in_background(Errands& errands) noexcept;

}  // namespace frit::impl
