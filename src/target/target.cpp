#include "target/target.hpp"

#include <algorithm>
#include <vector>

#include "support/error.hpp"
#include "support/suggest.hpp"
#include "target/host.hpp"
#include "target/in_use.hpp"

namespace frit::impl {
namespace {

using enum Capability;

Target view_of(const Architecture& row) {
  const auto integer = [&](Capability capability) { return static_cast<int>(row.get(capability)); };
  const bool has_narrow_vnni = row.has(HasAVXVNNI) && row.get(VectorBytes) <= 32;
  return {.row = &row,
          .name = row.name(),
          .llvm_triple = row.llvm_triple(),
          .llvm_cpu = row.llvm_cpu(),
          .llvm_features = row.llvm_features(),
          .vector_bytes = integer(VectorBytes),
          .vector_registers = integer(VectorRegisters),
          .has_fma = row.has(HasFMA),
          .has_f16_conversion = row.has(HasF16Conversion),
          .has_int16_dot = row.has(HasSSE42),
          .has_int8_dot = has_narrow_vnni || row.has(HasAVX512VNNI) || row.has(HasDotProd),
          .has_bf16_dot = row.has(HasAVX512BF16),
          .masked_access_bits =
              row.has(MaskedAccessBits) ? std::optional(integer(MaskedAccessBits)) : std::nullopt,
          .cache_line_bytes = row.get(CacheLineBytes),
          .l1_bytes = row.get(L1CacheBytes),
          .l2_bytes = row.get(L2CacheBytes),
          .l3_bytes = row.get(L3CacheBytes),
          .cores = integer(Cores),
          .store_streams = integer(StoreStreams)};
}

/// Like the rows, the views are never destroyed.
std::span<const Target> views_of_cpus(std::span<const Architecture> rows) {
  auto& views = *new std::vector<Target>;
  for (const Architecture& row : rows) {
    if (is_cpu(row.instruction_set())) views.push_back(view_of(row));
  }
  return views;
}

}  // namespace

std::span<const Target> all_targets() {
  static const std::span<const Target> kTargets = views_of_cpus(database_in_use().rows());
  return kTargets;
}

const Target& find_target(std::string_view name) {
  if (plain_name(name) == "host") return host_target();
  const Architecture& row = database_in_use().find(name);
  const auto found = std::ranges::find(all_targets(), &row, &Target::row);
  require(found != all_targets().end(), Status::Unimplemented,
          "cannot compile for {}: this version of Frit generates code for CPUs only", row.name());
  return *found;
}

const Target& host_target() {
  static const std::span<const Target> kTargets = views_of_cpus(host_architectures());
  return *std::ranges::find(kTargets, &host_architecture(), &Target::row);
}

bool runs_on_host(const Target& target) {
  return runs_on_host(*target.row);
}

}  // namespace frit::impl
