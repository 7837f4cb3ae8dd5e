// What `frit run` and `frit bench` have in common: inputs, and the time of a run.
#pragma once

#include <chrono>
#include <vector>

#include "commands.hpp"
#include "frit/frit.hpp"
#include "source.hpp"

namespace frit::cli {

using Clock = std::chrono::steady_clock;

[[nodiscard]] double seconds_since(Clock::time_point start);
/// `values` is not empty.
[[nodiscard]] double median(std::vector<double> values);

/// From the request's files, and random where it has none.
[[nodiscard]] executable::arguments make_arguments(const TrialRequest& request, Source& source,
                                                   const executable& program);
/// The seconds of each of many runs, after one that warms the caches and the pool.
[[nodiscard]] std::vector<double> time_runs(const executable& program, stream& queue,
                                            const executable::arguments& arguments);

}  // namespace frit::cli
