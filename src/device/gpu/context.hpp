// One device of a driver, and the streams and events that Frit owns on it.
#pragma once

#include <memory>
#include <new>
#include <optional>
#include <string>

#include "device/gpu/driver.hpp"

namespace frit::impl::gpu {

struct Context {
  std::shared_ptr<Driver> driver;
  int ordinal = 0;
  std::string name;
};

/// While it lives, the device is current on this thread, and allocating or waiting there does not
/// spoil a graph that another stream is capturing. Then the thread is as the host had it. Inside
/// another scope, it does not ask the driver again for what that one has.
class Scope {
 public:
  struct OnlyToQueue {};

  explicit Scope(const Context& context);
  /// It saves two calls of the driver, but serves neither for allocating nor for waiting.
  Scope(const Context& context, OnlyToQueue /*tag*/);
  /// For cleaning up, which goes on even if the device cannot be made current.
  Scope(const Context& context, std::nothrow_t /*tag*/) noexcept;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// What the scopes of a thread have done so far.
  struct State {
    const Context* current = nullptr;
    bool is_relaxed = false;
  };

 private:
  void enter();
  void relax_capture_mode();

  const Context& context_;
  State outer_;
  std::optional<int> device_before_;
  int capture_mode_ = kCaptureModeRelaxed;
};

/// Gives a handle or memory back to the driver.
struct Destroy {
  const Context* context = nullptr;
  const Call<void*>* call = nullptr;
  void operator()(void* handle) const noexcept;
};
using Owned = std::unique_ptr<void, Destroy>;

// These need a `Scope`.
[[nodiscard]] Owned new_stream(const Context& context, unsigned flags);
[[nodiscard]] Owned new_event(const Context& context, unsigned flags);
/// Whether work for `stream` goes into a graph, instead of taking place.
[[nodiscard]] bool is_capturing(const Context& context, Handle stream);

}  // namespace frit::impl::gpu
