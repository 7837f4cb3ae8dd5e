// The rows that are built in.
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/format.hpp"
#include "target/database.hpp"

namespace frit::impl {
namespace {

using enum Capability;
using Rows = std::vector<Architecture>;

void add(Rows& rows, std::string_view name, std::string_view family, InstructionSet set,
         const CapabilityValues& values) {
  rows.emplace_back(ArchitectureFacts{std::string(name), std::string(family), set, values});
}

/// The caches and cores are typical ones, for code that is compiled for another machine.
void add_cpus(Rows& rows) {
  const CapabilityValues any = CapabilityValues().with({AdaptsToHost}, {{VectorBytes, 16},
                                                                        {VectorRegisters, 16},
                                                                        {CacheLineBytes, 64},
                                                                        {L1CacheBytes, 32 << 10},
                                                                        {L2CacheBytes, 512 << 10},
                                                                        {L3CacheBytes, 8 << 20},
                                                                        {StoreStreams, 8},
                                                                        {Cores, 8}});
  const CapabilityValues sse4 = any.with({HasSSE42});
  const CapabilityValues avx2 =
      sse4.with({HasAVX2, HasFMA, HasF16Conversion}, {{VectorBytes, 32}, {MaskedAccessBits, 32}});
  const CapabilityValues avx512 = avx2.with(
      {HasAVX512},
      {{VectorBytes, 64}, {VectorRegisters, 32}, {MaskedAccessBits, 8}, {L2CacheBytes, 1 << 20}});
  const CapabilityValues neon =
      any.with({HasNEON, HasFMA, HasF16Conversion}, {{VectorRegisters, 32}});

  const auto x86 = [&](std::string_view name, const CapabilityValues& values) {
    add(rows, name, "x86-64", InstructionSet::X86, values);
  };
  x86("sse4", sse4);
  x86("avx2", avx2);
  x86("avx2_vnni", avx2.with({HasAVXVNNI}));
  x86("avx512", avx512);
  x86("avx512_vnni", avx512.with({HasAVX512VNNI}));
  x86("avx512_bf16", avx512.with({HasAVX512VNNI, HasAVX512BF16}));
  x86("avx512_avxvnni", avx512.with({HasAVX512VNNI, HasAVX512BF16, HasAVXVNNI}));
  x86("avx512_amx",
      avx512.with({HasAVX512VNNI, HasAVX512BF16, HasAVXVNNI, HasAMX}, {{L2CacheBytes, 2 << 20}}));
  add(rows, "neon", "AArch64", InstructionSet::AArch64, neon);
  add(rows, "neon_dotprod", "AArch64", InstructionSet::AArch64, neon.with({HasDotProd}));
  add(rows, "neon_bf16", "AArch64", InstructionSet::AArch64,
      neon.with({HasDotProd, HasI8MM, HasBFDot}));
}

struct AmdProcessor {
  std::string_view name;
  std::string_view family;
  bool sramecc;  ///< Whether a target's name may switch it on.
  bool xnack;
};

#include "target/amd_rows.inc"

void add_amd(Rows& rows) {
  for (size_t column = 0; column < kAmdProcessors.size(); ++column) {
    const AmdProcessor& processor = kAmdProcessors[column];
    CapabilityValues values;
    for (const auto& [capability, by_processor] : kAmdValues)
      values[capability] = by_processor[column];
    for (const bool sramecc : {false, true}) {
      for (const bool xnack : {false, true}) {
        if ((sramecc && !processor.sramecc) || (xnack && !processor.xnack)) continue;
        const TargetName name{std::string(processor.name), sramecc, xnack};
        add(rows, to_string(name), processor.family, InstructionSet::Amdgcn,
            xnack ? values.with({HasXnack}) : values);
      }
    }
  }
}

struct NvidiaProcessor {
  int compute_capability;
  std::string_view family;
  int shared_kibibytes;
  int first_ptx;
  /// The suffixes of its other targets: "a" for this very chip, and "f" for its family.
  std::string_view suffixes;
  std::optional<Capability> only_with_suffix;
};

constexpr std::array kNvidiaProcessors{
    NvidiaProcessor{75, "Turing", 64, 63},
    NvidiaProcessor{80, "Ampere", 163, 70},
    NvidiaProcessor{86, "Ampere", 99, 71},
    NvidiaProcessor{87, "Ampere", 163, 74},
    NvidiaProcessor{88, "Ampere", 99, 90},
    NvidiaProcessor{89, "Ada", 99, 78},
    NvidiaProcessor{90, "Hopper", 227, 78, "a", HasWGMMA},
    NvidiaProcessor{100, "Blackwell", 227, 86, "af", HasTcgen05},
    NvidiaProcessor{103, "Blackwell", 227, 88, "af", HasTcgen05},
    NvidiaProcessor{110, "Blackwell", 227, 90, "af", HasTcgen05},
    NvidiaProcessor{120, "Blackwell", 99, 87, "af", HasMMA_fp4},
    NvidiaProcessor{121, "Blackwell", 99, 88, "af", HasMMA_fp4},
};

/// Instructions that every later processor has too.
struct NvidiaInstructions {
  Capability capability;
  int first_compute_capability;
  int first_ptx;
};

constexpr std::array kNvidiaInstructions{
    NvidiaInstructions{HasMMA, 75, 65},
    NvidiaInstructions{HasLdMatrix, 75, 65},
    NvidiaInstructions{HasMMA_bf16, 80, 70},
    NvidiaInstructions{HasMMA_tf32, 80, 70},
    NvidiaInstructions{HasMMA_f64, 80, 70},
    NvidiaInstructions{HasCpAsync, 80, 70},
    NvidiaInstructions{HasFp8Conversion, 89, 81},
    NvidiaInstructions{HasMMA_fp8, 89, 84},
    NvidiaInstructions{HasBf16Arithmetic, 90, 78},
    NvidiaInstructions{HasTMA, 90, 80},
};

CapabilityValues values_of(const NvidiaProcessor& processor, int first_ptx) {
  CapabilityValues values =
      CapabilityValues().with({SupportedISA, SupportedSource, HasWave32},
                              {{ComputeCapability, processor.compute_capability},
                               {DefaultWavefrontSize, 32},
                               {MaxLdsSize, processor.shared_kibibytes << 10},
                               {MaxStaticSharedSize, 48 << 10},
                               {MinPtxVersion, first_ptx},
                               {FullPtxVersion, first_ptx}});
  for (const NvidiaInstructions& instructions : kNvidiaInstructions) {
    if (processor.compute_capability < instructions.first_compute_capability) continue;
    values[instructions.capability] = 1;
    values[FullPtxVersion] = std::max<int64_t>(values[FullPtxVersion], instructions.first_ptx);
  }
  return values;
}

void add_nvidia(Rows& rows) {
  for (const NvidiaProcessor& processor : kNvidiaProcessors) {
    const std::string name = fmt::format("sm_{}", processor.compute_capability);
    add(rows, name, processor.family, InstructionSet::Nvptx,
        values_of(processor, processor.first_ptx));
    for (const char suffix : processor.suffixes) {
      const int first_ptx = std::max(processor.first_ptx, suffix == 'a' ? 80 : 88);
      CapabilityValues values = values_of(processor, first_ptx).with({*processor.only_with_suffix});
      if (values[HasTcgen05] != 0 || values[HasMMA_fp4] != 0) {
        values = values.with({HasBlockScaling32, HasE8M0Scale}, {{DefaultScaleBlockSize, 32}});
      }
      add(rows, name + suffix, processor.family, InstructionSet::Nvptx, values);
    }
  }
}

}  // namespace

Database built_in_database() {
  Rows rows;
  add_cpus(rows);
  add_amd(rows);
  add_nvidia(rows);
  return Database(std::move(rows));
}

}  // namespace frit::impl
