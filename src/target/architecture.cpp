#include "target/architecture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/suggest.hpp"
#include "target/consistency.hpp"

namespace frit::impl {
namespace {

using enum Capability;

std::string llvm_features_of(const Architecture& row) {
  constexpr std::array<std::pair<Capability, std::string_view>, 8> kFeatures{{
      // Without "fast-dpwssd", LLVM splits that instruction in two.
      {HasAVXVNNI, "+avxvnni,+fast-dpwssd"},
      {HasAVX512VNNI, "+avx512vnni,+fast-dpwssd"},
      {HasAVX512BF16, "+avx512bf16"},
      {HasAMX, "+amx-tile,+amx-int8,+amx-bf16"},
      {HasDotProd, "+dotprod"},
      {HasI8MM, "+i8mm"},
      {HasBFDot, "+bf16"},
      {HasXnack, "+xnack"},
  }};
  std::vector<std::string> features;
  for (const auto& [capability, feature] : kFeatures) {
    if (row.has(capability)) features.emplace_back(feature);
  }
  // LLVM's x86-64-v3 includes these two.
  if (row.has(HasAVX2) && !row.has(HasFMA)) features.emplace_back("-fma");
  if (row.has(HasAVX2) && !row.has(HasF16Conversion)) features.emplace_back("-f16c");
  if (row.name_parts().sramecc) features.emplace_back("+sramecc");
  if (row.has(FullPtxVersion)) features.push_back(fmt::format("+ptx{}", row.get(FullPtxVersion)));
  return join(features, ",");
}

}  // namespace

Architecture::Architecture(ArchitectureFacts facts)
    : facts_(std::move(facts)), name_parts_(parse_target_name(facts_.name)) {
  facts_.name = to_string(name_parts_);
  check_consistency(*this);
  llvm_features_ = llvm_features_of(*this);
}

bool Architecture::is_in_family(std::string_view family) const {
  const std::string_view own = facts_.family;
  return plain_name(family) == plain_name(own) ||
         plain_name(family) == plain_name(own.substr(0, own.find(' ')));
}

int64_t Architecture::get(Capability capability) const {
  require(has(capability), Status::InvalidArguments, "the target {} has no {}", name(), capability);
  return facts_.values[capability];
}

int Architecture::widest_vector_bytes() const {
  if (has(HasAVX512)) return 64;
  return has(HasAVX2) ? 32 : 16;
}

std::string_view Architecture::llvm_triple() const {
  switch (instruction_set()) {
    case InstructionSet::X86: return "x86_64-unknown-linux-gnu";
    case InstructionSet::AArch64: return "aarch64-unknown-linux-gnu";
    case InstructionSet::Amdgcn: return "amdgcn-amd-amdhsa";
    case InstructionSet::Nvptx: return "nvptx64-nvidia-cuda";
  }
  internal_error("unknown instruction set");
}

std::string_view Architecture::llvm_cpu() const {
  if (!is_cpu(instruction_set())) return name_parts_.processor;
  if (has(HasAVX512)) return "x86-64-v4";
  if (has(HasAVX2)) return "x86-64-v3";
  return has(HasSSE42) ? "x86-64-v2" : "generic";
}

bool Architecture::supports_block_scale(DType scale, int64_t block) const {
  return scale == DType::F8E8M0Fnu && has(HasE8M0Scale) && block == 32 && has(HasBlockScaling32);
}

bool Architecture::is_inline_integer(int64_t value) const {
  return instruction_set() == InstructionSet::Amdgcn && value >= -16 && value <= 64;
}

bool Architecture::is_inline_float(double value) const {
  constexpr double kInverseTurn = std::numbers::inv_pi / 2;
  constexpr std::array kOfEitherSign{0.5, 1.0, 2.0, 4.0};
  if (instruction_set() != InstructionSet::Amdgcn) return false;
  if (value == 0) return !std::signbit(value);
  if (value == kInverseTurn || value == static_cast<float>(kInverseTurn)) return true;
  return std::ranges::find(kOfEitherSign, std::abs(value)) != kOfEitherSign.end();
}

}  // namespace frit::impl
