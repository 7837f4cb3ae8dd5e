// One body of tests runs on every engine. The variable FRIT_TEST_ENGINE names it; the default is
// cpu. These tests also know ptx:TARGET, which is the interpreter of helpers/ptx.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/device.hpp"

namespace frit::impl::testing {

[[nodiscard]] Device& tested_device();

/// The target of the tested engine if that is a GPU or a simulator, and else those of the
/// simulators `names`.
[[nodiscard]] std::vector<Target> tested_gpus(std::span<const std::string_view> names);

/// What runs the programs for `target`.
[[nodiscard]] Device& device_for(const Target& target);

/// Copies of host memory on an accelerator. For another device it does nothing.
class Mirror {
 public:
  explicit Mirror(Device& device) : accelerator_(device.accelerator()) {}

  /// Where the device sees `address`, which lies in `bytes`.
  [[nodiscard]] void* upload(std::span<std::byte> bytes, void* address);
  void download();

 private:
  Accelerator* accelerator_;
  std::vector<std::pair<std::span<std::byte>, Memory>> copies_;
};

}  // namespace frit::impl::testing
