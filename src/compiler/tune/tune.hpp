// Measured tuning: finds for each kernel the plan with which its whole program runs fastest.
//
// A kernel that is timed alone finds its data in the cache, and so favours plans that lose in the
// model. So each round compiles the whole program with one more departure in every kernel, and
// times all the kernels in their places. A kernel keeps a departure that has made it faster.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compiler/compile.hpp"
#include "runtime/device.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl {

struct TuningJob {
  /// The program with these departures.
  std::function<Program(const Departures&)> compile;
  Device& device;  ///< A CPU.
  std::span<const TensorRef> frozen;
  double seconds = 0;  ///< The budget. At least one round runs, however long it takes.
  const DiskCache* cache = nullptr;  ///< Of earlier results, if any.
  /// Hears how far it has got, as in "round 3 of 18", and at last an empty line.
  std::function<void(const std::string&)> show_progress;
  std::function<void(const std::string&)> log;  ///< Hears of each plan that it has changed.
};

/// `untuned` is the program without departures. There are none if nothing is measurably faster, or
/// if the program does not run on made-up inputs.
[[nodiscard]] Departures tune(const Program& untuned, const TuningJob& job);

}  // namespace frit::impl
