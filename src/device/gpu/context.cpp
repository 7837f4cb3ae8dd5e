#include "device/gpu/context.hpp"

namespace frit::impl::gpu {

Scope::Scope(const Context& context) : context_(context) {
  enter();
}

Scope::Scope(const Context& context, std::nothrow_t /*tag*/) noexcept : context_(context) {
  try {
    enter();
  } catch (...) {
    device_before_.reset();
  }
}

void Scope::enter() {
  Driver& driver = *context_.driver;
  device_before_ = driver.enter(context_.ordinal);
  const Result swapped = driver.attempt(driver.swap_capture_mode, &capture_mode_);
  if (swapped != kSuccess) driver.leave(context_.ordinal, *device_before_);
  driver.check(swapped, driver.swap_capture_mode.name);
}

Scope::~Scope() {
  if (!device_before_) return;
  Driver& driver = *context_.driver;
  if (capture_mode_ != kCaptureModeRelaxed) {
    driver.attempt(driver.swap_capture_mode, &capture_mode_);
  }
  driver.leave(context_.ordinal, *device_before_);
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
