#include "target/capability.hpp"

#include <vector>

#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

constexpr std::array<std::string_view, 4> kInstructionSetNames{"x86-64", "aarch64", "amdgcn",
                                                               "nvptx"};

constexpr unsigned bit(InstructionSet set) {
  return 1U << static_cast<unsigned>(set);
}

enum class Scope : uint8_t {
  X86 = bit(InstructionSet::X86),
  Arm = bit(InstructionSet::AArch64),
  Amd = bit(InstructionSet::Amdgcn),
  Nvidia = bit(InstructionSet::Nvptx),
  Cpu = X86 | Arm,
  Gpu = Amd | Nvidia,
};

enum class Kind : uint8_t { Flag, Integer };

struct Row {
  std::string_view name;
  Kind kind;
  Scope scope;
  std::string_view meaning;
};

constexpr std::array kRows{
#define CAPABILITY(id, kind, scope, meaning) Row{#id, Kind::kind, Scope::scope, meaning},
#include "target/capabilities.inc"
#undef CAPABILITY
};

const Row& row(Capability capability) {
  return kRows[static_cast<size_t>(capability)];
}

bool lies_in(InstructionSet set, Scope scope) {
  return (static_cast<unsigned>(scope) & bit(set)) != 0;
}

}  // namespace

std::string_view to_string(InstructionSet set) {
  return kInstructionSetNames[static_cast<size_t>(set)];
}

InstructionSet instruction_set_named(std::string_view name) {
  return static_cast<InstructionSet>(
      position_of_name(name, kInstructionSetNames, "instruction set"));
}

bool is_cpu(InstructionSet set) {
  return lies_in(set, Scope::Cpu);
}

std::string_view to_string(Capability capability) {
  return row(capability).name;
}

std::string_view meaning(Capability capability) {
  return row(capability).meaning;
}

bool is_flag(Capability capability) {
  return row(capability).kind == Kind::Flag;
}

bool describes(Capability capability, InstructionSet set) {
  return lies_in(set, row(capability).scope);
}

Capability capability_named(std::string_view name, std::span<const Capability> among) {
  std::vector<std::string_view> names;
  for (const Capability capability : among) {
    if (to_string(capability) == name) return capability;
    names.push_back(to_string(capability));
  }
  fail(Status::InvalidArguments, "unknown capability '{}'{}", name, name_nearest(name, names));
}

CapabilityValues CapabilityValues::with(
    std::initializer_list<Capability> flags,
    std::initializer_list<std::pair<Capability, int64_t>> integers) const {
  CapabilityValues copy = *this;
  for (const Capability flag : flags) copy[flag] = 1;
  for (const auto& [capability, value] : integers) copy[capability] = value;
  return copy;
}

}  // namespace frit::impl
