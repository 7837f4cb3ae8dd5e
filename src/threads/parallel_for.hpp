#pragma once

#include <cstddef>
#include <functional>

namespace frit::impl {

/// Calls `work(0)` to `work(count - 1)` on the threads of the process's pool. If calls
/// throw or the calling thread is interrupted, no more start, and one exception is rethrown once
/// the others have ended.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

}  // namespace frit::impl
