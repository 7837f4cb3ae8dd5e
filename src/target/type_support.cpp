#include "target/type_support.hpp"

#include <algorithm>
#include <array>

#include "support/suggest.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace {

constexpr std::array<std::string_view, 4> kNames{"unsupported", "storage_only", "emulated",
                                                 "native"};

/// Whether Frit can leave the arithmetic of `type` to the processor.
bool computes_in(const Architecture& row, DType type) {
  if (is_cpu(row.instruction_set())) return has_native_arithmetic(type);
  if (type == DType::F16) {
    return row.instruction_set() == InstructionSet::Nvptx || row.has(Capability::v_fma_f16);
  }
  if (type == DType::BF16) return row.has(Capability::HasBf16Arithmetic);
  // A GPU's integer units have 16 and 32 bits.
  if (is_integer(type)) return bit_width(type) == 16 || bit_width(type) == 32;
  return has_native_arithmetic(type);
}

TypeSupport most_support(const Architecture& row, DType type) {
  if (!has_arithmetic(type)) return TypeSupport::StorageOnly;
  if (computes_in(row, type)) return TypeSupport::Native;
  // Narrow floats and complex values are computed in a real float, which may have been limited.
  const DType carrier = real_type(compute_type(type));
  const bool has_carrier = carrier == type || type_support(row, carrier) >= TypeSupport::Emulated;
  return has_carrier ? TypeSupport::Emulated : TypeSupport::StorageOnly;
}

}  // namespace

std::string_view to_string(TypeSupport support) {
  return kNames[static_cast<size_t>(support)];
}

TypeSupport type_support_named(std::string_view name) {
  return static_cast<TypeSupport>(position_of_name(name, kNames, "kind of support"));
}

TypeSupport type_support(const Architecture& row, DType type) {
  const TypeSupport most = most_support(row, type);
  const auto limit = row.facts().type_limits.find(type);
  return limit == row.facts().type_limits.end() ? most : std::min(most, limit->second);
}

}  // namespace frit::impl
