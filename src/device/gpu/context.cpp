#include "device/gpu/context.hpp"

namespace frit::impl::gpu {
namespace {

constinit thread_local Scope::State scopes_of_thread;

}  // namespace

Scope::Scope(const Context& context, OnlyToQueue /*tag*/)
    : context_(context), outer_(scopes_of_thread) {
  enter();
}

Scope::Scope(const Context& context) : Scope(context, OnlyToQueue{}) {
  relax_capture_mode();
}

Scope::Scope(const Context& context, std::nothrow_t /*tag*/) noexcept
    : context_(context), outer_(scopes_of_thread) {
  try {
    enter();
    relax_capture_mode();
  } catch (...) {
    return;
  }
}

void Scope::enter() {
  if (outer_.current == &context_) return;
  device_before_ = context_.driver->enter(context_.ordinal);
  scopes_of_thread = {.current = &context_};
}

void Scope::relax_capture_mode() {
  if (scopes_of_thread.is_relaxed) return;
  const Driver& driver = *context_.driver;
  driver.perform(driver.swap_capture_mode, &capture_mode_);
  scopes_of_thread.is_relaxed = true;
}

Scope::~Scope() {
  Driver& driver = *context_.driver;
  if (capture_mode_ != kCaptureModeRelaxed) {
    driver.attempt(driver.swap_capture_mode, &capture_mode_);
  }
  if (device_before_) driver.leave(context_.ordinal, *device_before_);
  scopes_of_thread = outer_;
}

void Destroy::operator()(void* handle) const noexcept {
  const Scope scope(*context, std::nothrow);
  context->driver->attempt(*call, handle);
}

Owned new_stream(const Context& context, unsigned flags) {
  const Driver& driver = *context.driver;
  Handle stream = nullptr;
  driver.perform(driver.create_stream, &stream, flags);
  return {stream, Destroy{&context, &driver.destroy_stream}};
}

Owned new_event(const Context& context, unsigned flags) {
  const Driver& driver = *context.driver;
  Handle event = nullptr;
  driver.perform(driver.create_event, &event, flags);
  return {event, Destroy{&context, &driver.destroy_event}};
}

bool is_capturing(const Context& context, Handle stream) {
  int status = kCaptureStatusNone;
  context.driver->perform(context.driver->capture_status, stream, &status);
  return status != kCaptureStatusNone;
}

}  // namespace frit::impl::gpu
