#include "target/consistency.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "support/error.hpp"

namespace frit::impl {
namespace {

using enum Capability;

constexpr Status kInconsistent = Status::InvalidArguments;
constexpr int64_t kLargest = int64_t{1} << 36;

/// Each row must have these, if they describe its instruction set.
constexpr std::array kRequired{
    HasSSE42,          HasNEON,       VectorBytes,          VectorRegisters,
    CacheLineBytes,    L1CacheBytes,  L2CacheBytes,         L3CacheBytes,
    StoreStreams,      Cores,         DefaultWavefrontSize, MaxLdsSize,
    ComputeCapability, MinPtxVersion, FullPtxVersion,       MaxStaticSharedSize};

struct Range {
  Capability capability;
  int64_t least;
  int64_t most;
  bool power_of_two = false;
};

constexpr std::array kRanges{
    Range{VectorBytes, 16, 64, /*power_of_two=*/true},
    Range{VectorRegisters, 16, 32},
    Range{MaskedAccessBits, 8, 64, /*power_of_two=*/true},
    Range{CacheLineBytes, 64, 256, /*power_of_two=*/true},
    Range{L1CacheBytes, 4 << 10, kLargest},
    Range{L2CacheBytes, 16 << 10, kLargest},
    Range{L3CacheBytes, 16 << 10, kLargest},
    Range{StoreStreams, 1, 64},
    Range{Cores, 1, 1 << 16},
    Range{DefaultWavefrontSize, 32, 64, /*power_of_two=*/true},
};

/// A row with the first must have the second, if that describes its instruction set.
constexpr std::array kDependencies{
    std::pair{HasFMA, HasAVX2},
    std::pair{HasF16Conversion, HasAVX2},
    std::pair{HasAVXVNNI, HasAVX2},
    std::pair{HasAVX512, HasFMA},
    std::pair{HasAVX512, HasF16Conversion},
    std::pair{HasNEON, HasFMA},
    std::pair{HasNEON, HasF16Conversion},
    std::pair{HasAVX512VNNI, HasAVX512},
    std::pair{HasAVX512BF16, HasAVX512},
    std::pair{HasAMX, HasAVX512VNNI},
    std::pair{HasAMX, HasAVX512BF16},
    std::pair{HasMFMA_fp8, HasMFMA},
    std::pair{HasMFMA_f64, HasMFMA},
    std::pair{HasWMMA_F16_ACC, HasWMMA},
    std::pair{HasMMA_bf16, HasMMA},
    std::pair{HasMMA_tf32, HasMMA},
    std::pair{HasMMA_fp8, HasMMA},
    std::pair{HasBlockScaling32, DefaultScaleBlockSize},
    std::pair{HasXCC, DefaultRemapXCCValue},
};

Range range_of(Capability capability) {
  const auto* found = std::ranges::find(kRanges, capability, &Range::capability);
  return found == kRanges.end() ? Range{capability, 1, kLargest} : *found;
}

void check_names(const Architecture& row) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
  const TargetName& name = row.name_parts();
  require(
      !name.processor.empty() && name.processor.find_first_not_of(kLetters) == std::string::npos,
      kInconsistent, "a name consists of letters, digits, '_', '.' and '-'");
  require(name.processor != "host", kInconsistent, "the name 'host' stands for this machine");
  require(row.instruction_set() == InstructionSet::Amdgcn || !(name.sramecc || name.xnack),
          kInconsistent, "only amdgcn has sramecc and xnack");
  require(name.xnack == row.has(HasXnack), kInconsistent,
          "HasXnack must agree with ':xnack+' in the name");

  const std::string& family = row.facts().family;
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  require(!family.empty() && std::ranges::all_of(family, is_printable), kInconsistent,
          "a family is one line of ASCII");
}

void check_presence(const Architecture& row) {
  const InstructionSet set = row.instruction_set();
  for (const Capability capability : kAllCapabilities) {
    require(describes(capability, set) || !row.has(capability), kInconsistent,
            "{} does not apply to {}", capability, set);
  }
  for (const Capability capability : kRequired) {
    require(!describes(capability, set) || row.has(capability), kInconsistent, "{} is missing",
            capability);
  }
  for (const auto& [capability, needed] : kDependencies) {
    require(!row.has(capability) || !describes(needed, set) || row.has(needed), kInconsistent,
            "{} needs {}", capability, needed);
  }
}

void check_values(const Architecture& row) {
  const CapabilityValues& values = row.facts().values;
  for (const Capability capability : kAllCapabilities) {
    const int64_t value = values[capability];
    const Range range = range_of(capability);
    require(value == 0 || is_in_range(capability, value), kInconsistent,
            "{} is {}, but must be {}from {} to {}", capability, value,
            range.power_of_two ? "a power of two " : "", range.least, range.most);
  }
  require(values[VectorBytes] <= row.widest_vector_bytes(), kInconsistent,
          "VectorBytes is {}, but its instructions have vectors of at most {} bytes",
          values[VectorBytes], row.widest_vector_bytes());
  require(values[MinPtxVersion] <= values[FullPtxVersion], kInconsistent,
          "FullPtxVersion is below MinPtxVersion");
  if (row.has(DefaultWavefrontSize)) {
    const Capability wave = values[DefaultWavefrontSize] == 32 ? HasWave32 : HasWave64;
    require(row.has(wave), kInconsistent, "a DefaultWavefrontSize of {} needs {}",
            values[DefaultWavefrontSize], wave);
  }
}

void check_type_limits(const Architecture& row) {
  for (const auto& [type, limit] : row.facts().type_limits) {
    require(limit <= TypeSupport::StorageOnly, kInconsistent,
            "the type {} can be limited to storage_only or unsupported, not made {}", type, limit);
  }
}

}  // namespace

void check_consistency(const Architecture& row) {
  check_names(row);
  check_presence(row);
  check_values(row);
  check_type_limits(row);
}

bool is_in_range(Capability capability, int64_t value) {
  const Range range = range_of(capability);
  if (value < range.least || value > range.most) return false;
  return !range.power_of_two || std::has_single_bit(static_cast<uint64_t>(value));
}

}  // namespace frit::impl
