// A vendor's driver, opened at run time. Its subclasses hold all that differs between vendors.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "device/gpu/driver_api.hpp"
#include "device/gpu/matmul_library.hpp"
#include "runtime/program.hpp"

namespace frit::impl::gpu {

struct Context;

enum class Vendor : uint8_t { Cuda, Hip };

/// A shared library that stays open for ever, since drivers keep threads of their own.
class Library {
 public:
  /// One of `names` that the process has open already, or else the first that opens. If none does,
  /// that is an `Error`.
  explicit Library(std::span<const char* const> names);

  /// A symbol that it lacks is an `Error`.
  [[nodiscard]] void* find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
  std::string name_;
};

template <class... Parameters>
struct Call {
  Call(const Library& library, const char* symbol)
      : function(reinterpret_cast<Result (*)(Parameters...)>(library.find(symbol))), name(symbol) {}

  Result (*function)(Parameters...);
  const char* name;
};

struct GraphCalls {
#define FRIT_ROW(id, cuda, hip, ...) const Call<__VA_ARGS__> id;
  FRIT_GRAPH_CALLS(FRIT_ROW)
#undef FRIT_ROW
};

/// What a driver says of one of its devices.
struct GpuFacts {
  Target target;
  std::function<bool(const Target&)> can_run;
  int64_t memory_bytes = 0;
  int64_t most_grid_threads = 0;
};

/// Safe to use from many threads.
class Driver {
 public:
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] int device_count() const { return device_count_; }
  /// As in "cuda:0".
  [[nodiscard]] std::string name_of(int ordinal) const;

  /// Gives the result of the call.
  template <class... Parameters>
  // NOLINTNEXTLINE(modernize-use-nodiscard): a clean-up can do nothing about a failure.
  Result attempt(const Call<Parameters...>& call,
                 std::type_identity_t<Parameters>... arguments) const noexcept {
    if (has_forked()) return kNotInitialized;
    const Result result = call.function(arguments...);
    if (result != kSuccess) forget_failure();
    return result;
  }
  /// A call that fails is an `Error`.
  template <class... Parameters>
  void perform(const Call<Parameters...>& call,
               std::type_identity_t<Parameters>... arguments) const {
    check(attempt(call, arguments...), call.name);
  }
  /// Unless `result` is a success, an `Error` says that `what` failed.
  void check(Result result, std::string_view what, std::string_view details = "") const;

  /// A device that Frit cannot generate code for is an `Error`.
  [[nodiscard]] virtual GpuFacts describe(int ordinal) const = 0;
  /// `context` must outlast it.
  [[nodiscard]] std::unique_ptr<MatmulLibrary> matmul_library(const Context& context) const;
  /// A driver that lacks one is an `Error`.
  [[nodiscard]] GraphCalls graph_calls() const;
  /// Makes the device current on this thread. `leave` takes the result, and undoes that.
  [[nodiscard]] virtual int enter(int ordinal) = 0;
  virtual void leave(int ordinal, int before) noexcept = 0;

  // These need a current device.
  /// The device whose kernels `address` is for, or nothing for the host's memory.
  [[nodiscard]] virtual std::optional<int> owner_of(const void* address, int current) const = 0;
  virtual void queue_copy(void* to, const void* from, int64_t bytes, Handle stream) const = 0;
  /// `code` must outlast the module.
  [[nodiscard]] virtual Handle load_module(const KernelCode& code) const = 0;
  /// Lets launches of `function` have this much shared memory.
  virtual void allow_shared_memory(Handle function, int64_t bytes) const = 0;

#define FRIT_ROW(id, cuda, hip, ...) const Call<__VA_ARGS__> id;
  FRIT_DRIVER_CALLS(FRIT_ROW)
#undef FRIT_ROW

 protected:
  /// `blas_files` are where it seeks the vendor's library of matrix products.
  Driver(const Library& library, Vendor vendor, std::vector<const char*> blas_files);
  /// Starts the driver. The constructor of a subclass calls it.
  void start();

 private:
  /// Neither vendor's driver works in the child of a process that had started it.
  [[nodiscard]] bool has_forked() const noexcept;
  /// Keeps a failure of ours from the host, which may ask the driver for the thread's last.
  virtual void forget_failure() const noexcept {}

  Library library_;
  Vendor vendor_;
  std::vector<const char*> blas_files_;
  int forks_at_start_;
  int device_count_ = 0;
};

}  // namespace frit::impl::gpu
