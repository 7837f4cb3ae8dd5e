// Engines, streams, events and executables.
#pragma once

#include <nanobind/nanobind.h>
#include <frit/frit.hpp>

#include <cstdint>
#include <optional>

#include "callbacks.hpp"

namespace frit::python {

/// Its queued runs keep it alive, so its end never blocks.
struct Stream {
  Stream(const engine& owner, unsigned flags, const nanobind::object& executor, int threads);
  /// Around the caller's CUstream or hipStream_t.
  Stream(const engine& owner, unsigned flags, uintptr_t native);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  std::optional<ExecutorPool> pool;
  stream queue;
};

void bind_streams(nanobind::module_& module);

}  // namespace frit::python
