// A row of the architecture database.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "scalar/dtype.hpp"
#include "target/capability.hpp"
#include "target/names.hpp"
#include "target/type_support.hpp"

namespace frit::impl {

/// What a row states. All else is derived from it.
struct ArchitectureFacts {
  std::string name;
  std::string family;  ///< As in "CDNA 3".
  InstructionSet instruction_set = InstructionSet::X86;
  CapabilityValues values;
  /// Types that get less support than the capabilities allow. Only a user's file has any.
  std::map<DType, TypeSupport> type_limits;

  bool operator==(const ArchitectureFacts&) const = default;
};

/// Facts that are known to be consistent, so that no pass needs to doubt them.
class Architecture {
 public:
  /// Facts that contradict each other, or that the compiler could not act on, are an `Error`.
  explicit Architecture(ArchitectureFacts facts);

  [[nodiscard]] const ArchitectureFacts& facts() const { return facts_; }
  [[nodiscard]] const std::string& name() const { return facts_.name; }
  [[nodiscard]] const TargetName& name_parts() const { return name_parts_; }
  [[nodiscard]] InstructionSet instruction_set() const { return facts_.instruction_set; }
  /// Whether the family is `family`, or a generation of it: "CDNA 3" is in "cdna".
  [[nodiscard]] bool is_in_family(std::string_view family) const;

  [[nodiscard]] bool has(Capability capability) const { return facts_.values[capability] != 0; }
  /// 1 for a flag. A capability that is absent is an `Error`.
  [[nodiscard]] int64_t get(Capability capability) const;
  /// The widest vectors that a CPU's instructions allow, which a row need not use.
  [[nodiscard]] int widest_vector_bytes() const;

  // How LLVM names it.
  [[nodiscard]] std::string_view llvm_triple() const;
  [[nodiscard]] std::string_view llvm_cpu() const;
  [[nodiscard]] const std::string& llvm_features() const { return llvm_features_; }

  /// Whether the matrix instructions take a `scale` for every `block` elements.
  [[nodiscard]] bool supports_block_scale(DType scale, int64_t block) const;
  /// Whether an AMD instruction can hold this operand with no literal after it.
  [[nodiscard]] bool is_inline_integer(int64_t value) const;
  [[nodiscard]] bool is_inline_float(double value) const;

 private:
  ArchitectureFacts facts_;
  TargetName name_parts_;
  std::string llvm_features_;
};

}  // namespace frit::impl
