// Which rows of the database an NVIDIA GPU can run. The driver compiles PTX for any later GPU, so a
// GPU that the database lacks takes an earlier row.
#pragma once

#include "target/target.hpp"

namespace frit::impl::cuda {

/// A GPU under a driver.
struct Platform {
  int compute_capability = 0;  ///< As in 90.
  int driver_version = 0;      ///< As in 12040, for CUDA 12.4.
};

[[nodiscard]] bool runs_on(const Target& target, const Platform& platform);
/// The latest row that runs, without a suffix. If there is none, that is an `Error`.
[[nodiscard]] const Target& best_target(const Platform& platform);

}  // namespace frit::impl::cuda
