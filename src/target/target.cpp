#include "target/target.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <thread>
#include <vector>

#include "support/error.hpp"

namespace frit::impl {
namespace {

constexpr std::string_view kX86 = "x86_64-unknown-linux-gnu";
constexpr std::string_view kAArch64 = "aarch64-unknown-linux-gnu";

constexpr Target kAvx2{.name = "avx2",
                       .llvm_triple = kX86,
                       .llvm_cpu = "x86-64-v3",
                       .vector_bytes = 32,
                       .has_fma = true,
                       .has_f16_conversion = true,
                       .masked_access_bits = 32};
constexpr Target kAvx512{.name = "avx512",
                         .llvm_triple = kX86,
                         .llvm_cpu = "x86-64-v4",
                         .vector_bytes = 64,
                         .vector_registers = 32,
                         .has_fma = true,
                         .has_f16_conversion = true,
                         .masked_access_bits = 8,
                         .l2_bytes = 1 << 20};
constexpr Target kNeon{.name = "neon",
                       .llvm_triple = kAArch64,
                       .llvm_cpu = "generic",
                       .vector_registers = 32,
                       .has_fma = true,
                       .has_f16_conversion = true};

constexpr Target with_dots(Target base, std::string_view name, std::string_view features,
                           bool bf16 = false) {
  base.name = name;
  base.llvm_features = features;
  base.has_int8_dot = true;
  base.has_bf16_dot = bf16;
  return base;
}

// The host takes the last row that it can run.
constexpr std::array kTargets{
    Target{.name = "sse4", .llvm_triple = kX86, .llvm_cpu = "x86-64-v2"},
    kAvx2,
    with_dots(kAvx2, "avx2_vnni", "+avxvnni"),
    kAvx512,
    with_dots(kAvx512, "avx512_vnni", "+avx512vnni"),
    with_dots(kAvx512, "avx512_bf16", "+avx512vnni,+avx512bf16", /*bf16=*/true),
    kNeon,
    with_dots(kNeon, "neon_dotprod", "+dotprod"),
};

Target detect_host() {
  const Target* best = nullptr;
  for (const Target& target : kTargets) {
    if (runs_on_host(target)) best = &target;
  }
  require(best != nullptr, Status::Unimplemented,
          "this processor is not supported: Frit needs x86-64 with SSE4.2, or AArch64");
  Target host = *best;
  host.cores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) host.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) host.l2_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0) host.l3_bytes = bytes;
#if defined(__x86_64__)
  // On these server chips, streamed lines hold on to the buffers that loads need too.
  if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
      __builtin_cpu_is("cooperlake")) {
    host.store_streams = 2;
  }
#endif
  return host;
}

}  // namespace

std::span<const Target> all_targets() {
  return kTargets;
}

const Target& find_target(std::string_view name) {
  const auto is_named = [&](std::string_view known) {
    return std::ranges::equal(name, known, {}, [](unsigned char c) { return std::tolower(c); });
  };
  if (is_named("host")) return host_target();
  std::vector<std::string_view> names;
  for (const Target& target : kTargets) {
    if (is_named(target.name)) return target;
    names.push_back(target.name);
  }
  fail(Status::InvalidArguments, "unknown target '{}': choose from host, {}", name, join(names));
}

const Target& host_target() {
  static const Target kHost = detect_host();
  return kHost;
}

bool runs_on_host(const Target& target) {
#if defined(__x86_64__)
  const auto needs = [&](std::string_view feature) {
    return target.llvm_features.find(feature) != std::string_view::npos;
  };
  if (needs("avxvnni") && __builtin_cpu_supports("avxvnni") == 0) return false;
  if (needs("avx512vnni") && __builtin_cpu_supports("avx512vnni") == 0) return false;
  if (needs("avx512bf16") && __builtin_cpu_supports("avx512bf16") == 0) return false;
  if (target.llvm_cpu == "x86-64-v2") return __builtin_cpu_supports("x86-64-v2") != 0;
  if (target.llvm_cpu == "x86-64-v3") return __builtin_cpu_supports("x86-64-v3") != 0;
  if (target.llvm_cpu == "x86-64-v4") return __builtin_cpu_supports("x86-64-v4") != 0;
  return false;
#elif defined(__aarch64__)
  return target.llvm_triple == kAArch64 && target.llvm_features.empty();
#else
  return false;
#endif
}

}  // namespace frit::impl
