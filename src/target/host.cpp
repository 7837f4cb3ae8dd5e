#include "target/host.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "support/os/processors.hpp"
#include "target/consistency.hpp"
#include "target/host_processor.hpp"

namespace frit::impl {
namespace {

using enum Capability;

/// The capabilities that let LLVM use instructions.
constexpr std::array kExtensions{HasSSE42,      HasAVX2,       HasAVX512, HasAVXVNNI,
                                 HasAVX512VNNI, HasAVX512BF16, HasAMX,    HasNEON,
                                 HasDotProd,    HasI8MM,       HasBFDot};

bool host_has(Capability extension) {
  switch (extension) {
#if defined(__x86_64__)
    case HasSSE42: return __builtin_cpu_supports("x86-64-v2") != 0;
    case HasAVX2: return __builtin_cpu_supports("x86-64-v3") != 0;
    case HasAVX512: return __builtin_cpu_supports("x86-64-v4") != 0;
    case HasAVXVNNI: return __builtin_cpu_supports("avxvnni") != 0;
    case HasAVX512VNNI: return __builtin_cpu_supports("avx512vnni") != 0;
    case HasAVX512BF16: return __builtin_cpu_supports("avx512bf16") != 0;
    case HasAMX:
      return __builtin_cpu_supports("amx-int8") != 0 && __builtin_cpu_supports("amx-bf16") != 0 &&
             may_use_tile_registers();
#elif defined(__aarch64__)
    case HasNEON: return true;
    case HasDotProd: return arm_extensions().dot_products;
    case HasI8MM: return arm_extensions().int8_matrices;
    case HasBFDot: return arm_extensions().bfloat16;
#endif
    default: return false;
  }
}

template <class Predicate>
bool all_extensions(const Architecture& row, Predicate is_allowed) {
  const auto passes = [&](Capability extension) {
    return !row.has(extension) || is_allowed(extension);
  };
  return is_cpu(row.instruction_set()) && std::ranges::all_of(kExtensions, passes);
}

Architecture adapted_to_host(const Architecture& row) {
  if (!row.has(AdaptsToHost)) return row;
  ArchitectureFacts facts = row.facts();
  facts.values[AdaptsToHost] = 0;  // Saved to a file, it describes this machine.
  for (const auto& [capability, value] : measure_host_processor()) {
    // A virtual machine may report nonsense.
    if (is_in_range(capability, value)) facts.values[capability] = value;
  }
  return Architecture(std::move(facts));
}

/// More extensions are better, and then wider vectors.
std::pair<int64_t, int64_t> merit(const Architecture& row) {
  const auto is_there = [&](Capability extension) { return row.has(extension); };
  return {std::ranges::count_if(kExtensions, is_there), row.get(VectorBytes)};
}

}  // namespace

bool runs_on_host(const Architecture& row) {
  return all_extensions(row, host_has);
}

std::vector<Architecture> host_candidates(const Database& database) {
  std::vector<Architecture> candidates;
  for (const Architecture& row : database.rows()) {
    if (runs_on_host(row)) candidates.push_back(adapted_to_host(row));
  }
  std::ranges::stable_sort(candidates, std::greater(), merit);
  return candidates;
}

bool is_within(const Architecture& row, const Architecture& cap) {
  return all_extensions(row, [&](Capability extension) { return cap.has(extension); });
}

}  // namespace frit::impl
