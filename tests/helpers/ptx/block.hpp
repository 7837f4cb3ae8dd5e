// The threads of one block. Each runs alone until it needs others, and asynchronous copies arrive
// as late as they may, so a missing barrier or wait tends to give a wrong result.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "helpers/ptx/module.hpp"

namespace frit::impl::testing::ptx {

struct Thread {
  struct Copy {
    std::byte* to;
    std::vector<std::byte> bytes;
  };

  Slots slots;
  std::span<std::byte> shared;
  size_t next = 0;                           ///< Among the statements.
  std::deque<std::vector<Copy>> copies{{}};  ///< By group. The last is not yet committed.
};

/// A statement, ready to run. It has one of the functions, unless it is a barrier.
struct Action {
  std::function<void(Thread&)> alone;
  std::function<void(std::span<Thread>)> as_warp;
};

/// `statement` must outlast the result.
[[nodiscard]] Action action_of(const Statement& statement);
/// For `shfl`, `ldmatrix` and `mma`.
[[nodiscard]] Action warp_action_of(const Statement& statement);

/// Global addresses are the host's. One that is misaligned, or outside shared memory, is an
/// exception.
[[nodiscard]] std::byte* reach(const Statement& statement, const Thread& thread,
                               const Operand& address, size_t bytes, bool is_shared);

/// Runs all of them to their end. Threads that wait at different places are an exception.
void run_block(const Module& module, std::span<const Action> actions, std::span<Thread> threads);

}  // namespace frit::impl::testing::ptx
