// A Python allocator and a Python executor, as the C++ API takes them. Frit calls both from any
// thread, with or without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <frit/frit.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>

namespace frit::python {

/// Always part of a Python object, which each block that it has given out keeps alive.
class Allocator {
 public:
  /// `function(bytes)` gives a writable u8 array of that size, at any alignment.
  explicit Allocator(nanobind::callable function) : function_(std::move(function)) {}

  [[nodiscard]] void* allocate(size_t bytes, size_t alignment);
  void deallocate(void* data, size_t bytes, size_t alignment);

 private:
  struct Block {
    nanobind::ndarray<uint8_t> memory;
    nanobind::object allocator;
  };

  nanobind::callable function_;
  std::unordered_multimap<void*, Block> blocks_;  ///< The GIL guards them.
};

/// Shares a kernel's tasks between the calling thread and those of a `concurrent.futures.Executor`.
/// The caller never waits for a task that has not started, so a busy executor cannot hang it.
class ExecutorPool {
 public:
  ExecutorPool(const nanobind::object& executor, int threads)
      : submit_(executor.attr("submit")), threads_(threads) {}

  [[nodiscard]] int thread_count() const { return threads_; }
  void parallel_for(int count, task_set tasks) const;

 private:
  nanobind::object submit_;
  int threads_;
};

void bind_callbacks(nanobind::module_& module);

}  // namespace frit::python
