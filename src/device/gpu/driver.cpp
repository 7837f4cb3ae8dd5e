#include "device/gpu/driver.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include "device/gpu/blaslt.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {
namespace {

/// How many forks lie between the process that loaded Frit and this one.
int fork_depth = 0;
[[maybe_unused]] const int kForkCounter = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });

}  // namespace

Library::Library(std::span<const char* const> names) {
  std::string first_reason;
  for (const int only_if_open : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL | only_if_open);
      name_ = name;
      if (handle_ != nullptr) return;
      const char* reason = dlerror();
      if (only_if_open == 0 && first_reason.empty() && reason != nullptr) first_reason = reason;
    }
  }
  fail(Status::RuntimeError, "no driver ({})", first_reason);
}

void* Library::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  require(address != nullptr, Status::RuntimeError, "the driver is too old: {} lacks {}", name_,
          symbol);
  return address;
}

#define FRIT_ROW(id, cuda, hip, ...) id(library, vendor == Vendor::Cuda ? #cuda : #hip),
Driver::Driver(const Library& library, Vendor vendor, std::vector<const char*> blas_files)
    : FRIT_DRIVER_CALLS(FRIT_ROW) library_(library),
      vendor_(vendor),
      blas_files_(std::move(blas_files)),
      forks_at_start_(fork_depth) {}
#undef FRIT_ROW

std::unique_ptr<MatmulLibrary> Driver::matmul_library(const Context& context) const {
  return make_blaslt(context, vendor_, blas_files_);
}

GraphCalls Driver::graph_calls() const {
#define FRIT_ROW(id, cuda, hip, ...) {library_, vendor_ == Vendor::Cuda ? #cuda : #hip},
  return {FRIT_GRAPH_CALLS(FRIT_ROW)};
#undef FRIT_ROW
}

void Driver::start() {
  const Result started = attempt(init, 0);
  if (started == kNoDevice) return;
  check(started, init.name);
  const Result counted = attempt(count_devices, &device_count_);
  if (counted != kNoDevice) check(counted, count_devices.name);
}

std::string Driver::name_of(int ordinal) const {
  return fmt::format("{}:{}", vendor_ == Vendor::Cuda ? "cuda" : "hip", ordinal);
}

bool Driver::has_forked() const noexcept {
  return fork_depth != forks_at_start_;
}

void Driver::check(Result result, std::string_view what, std::string_view details) const {
  if (result == kSuccess) return;
  require(!has_forked(), Status::RuntimeError,
          "a process cannot use a GPU if it was forked after the driver had started");
  const char* name = nullptr;
  if (attempt(error_name, result, &name) != kSuccess || name == nullptr) name = "an unknown error";
  fail(result == kOutOfMemory ? Status::OutOfMemory : Status::RuntimeError,
       "{} failed with {} ({}){}{}", what, name, result, details.empty() ? "" : ": ", details);
}

}  // namespace frit::impl::gpu
