// Lets a profiler outside Frit see each kernel as a span of its own.
#pragma once

#include "runtime/program.hpp"

namespace frit::impl {

/// Is given each launch just before it begins, and null once it has ended.
using KernelObserver = void (*)(const Launch* launch);

/// For the launches that the calling thread makes. It may be null.
inline constinit thread_local KernelObserver threads_kernel_observer = nullptr;

/// Tells the thread's observer, if it has one, that `launch` lasts as long as this object.
class ObservedLaunch {
 public:
  explicit ObservedLaunch(const Launch& launch) {
    if (observer_ != nullptr) observer_(&launch);
  }
  ObservedLaunch(const ObservedLaunch&) = delete;
  ObservedLaunch& operator=(const ObservedLaunch&) = delete;
  ~ObservedLaunch() {
    if (observer_ != nullptr) observer_(nullptr);
  }

 private:
  KernelObserver observer_ = threads_kernel_observer;
};

}  // namespace frit::impl
