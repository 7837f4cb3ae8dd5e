#include "device/cuda/cuda_targets.hpp"

#include <cctype>

#include "support/error.hpp"
#include "target/architecture.hpp"

namespace frit::impl::cuda {
namespace {

using enum Capability;

/// Ten times the latest version of PTX that a driver reads.
int latest_ptx(int driver_version) {
  const int major = driver_version / 1000;
  const int minor = driver_version % 1000 / 10;
  const int lag = major == 12 && minor >= 6 ? 1 : 0;  // CUDA 12.6 brought no new version.
  return (10 * (major - 4)) + minor - lag;
}

bool has_suffix(const Target& target) {
  return std::isalpha(static_cast<unsigned char>(target.llvm_cpu.back())) != 0;
}

}  // namespace

bool runs_on(const Target& target, const Platform& platform) {
  const Architecture& row = *target.row;
  if (row.instruction_set() != InstructionSet::Nvptx) return false;
  const int64_t needed = row.get(ComputeCapability);
  if (needed > platform.compute_capability) return false;
  if (row.get(FullPtxVersion) > latest_ptx(platform.driver_version)) return false;
  // PTX ties a target such as sm_90a to its own GPU, and one such as sm_100f to its family.
  if (target.llvm_cpu.ends_with('a')) return needed == platform.compute_capability;
  return !has_suffix(target) || needed / 10 == platform.compute_capability / 10;
}

const Target& best_target(const Platform& platform) {
  const Target* best = nullptr;
  for (const Target& target : gpu_targets()) {
    if (!runs_on(target, platform) || has_suffix(target)) continue;
    if (best == nullptr || target.row->get(ComputeCapability) > best->row->get(ComputeCapability)) {
      best = &target;
    }
  }
  require(best != nullptr, Status::Unimplemented,
          "no target in the database runs on compute capability {}.{} with a driver for CUDA {}.{}",
          platform.compute_capability / 10, platform.compute_capability % 10,
          platform.driver_version / 1000, platform.driver_version % 1000 / 10);
  return *best;
}

}  // namespace frit::impl::cuda
