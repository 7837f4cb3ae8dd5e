#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "support/os/pages.hpp"

namespace frit::impl::sim {

/// Stacks of equal size, which take memory only where they have been used.
class Stacks {
 public:
  /// Makes room for `count` stacks of `bytes`. What was on them may be lost.
  void reserve(int64_t count, int64_t bytes);
  [[nodiscard]] std::span<std::byte> operator[](int64_t position) const;

 private:
  Pages pages_;
  int64_t count_ = 0;
  int64_t stride_ = 0;
};

/// A function on a stack of its own, which takes turns with its caller. A paused fiber may be
/// dropped or started anew. Its stack is not unwound, as generated code could not be.
class Fiber {
 public:
  using Body = void (*)(void* argument) noexcept;

  /// The next `resume` calls `body`. The fiber must not move from now on.
  void start(std::span<std::byte> stack, Body body, void* argument);
  /// Returns when the body has paused or returned.
  void resume();
  /// For the body to call.
  void pause();

 private:
  Body body_ = nullptr;
  void* argument_ = nullptr;
  void* other_side_ = nullptr;  ///< Where the fiber stands, or its caller while the fiber runs.
};

}  // namespace frit::impl::sim
