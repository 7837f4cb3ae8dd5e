#include "target/target.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "support/suggest.hpp"
#include "target/host.hpp"
#include "target/in_use.hpp"
#include "target/matrix_units.hpp"

namespace frit::impl {
namespace {

using enum Capability;

/// Never freed, since other threads may compile while the process ends.
template <class T>
std::span<const T> keep_for_ever(const std::vector<T>& items) {
  T* first = std::allocator<T>().allocate(items.size());
  return {first, std::uninitialized_copy(items.begin(), items.end(), first)};
}

Target view_of_cpu(const Architecture& row) {
  const auto integer = [&](Capability capability) { return static_cast<int>(row.get(capability)); };
  return {.row = &row,
          .name = row.name(),
          .llvm_triple = row.llvm_triple(),
          .llvm_cpu = row.llvm_cpu(),
          .llvm_features = row.llvm_features(),
          .vector_bytes = integer(VectorBytes),
          .vector_registers = integer(VectorRegisters),
          .has_fma = row.has(HasFMA),
          .has_f16_conversion = row.has(HasF16Conversion),
          .has_bf16_rounding = row.has(HasAVX512BF16),
          .has_lookup = row.has(HasAVX2),
          .scaled_vector_bytes = row.has(HasAVX512) && integer(VectorBytes) == 64 ? 64 : 0,
          .dot_instructions = keep_for_ever(dot_instructions(row)),
          .masked_access_bits =
              row.has(MaskedAccessBits) ? std::optional(integer(MaskedAccessBits)) : std::nullopt,
          .cache_line_bytes = row.get(CacheLineBytes),
          .tuning = {.cores = integer(Cores),
                     .l1_bytes = row.get(L1CacheBytes),
                     .l2_bytes = row.get(L2CacheBytes),
                     .l3_bytes = row.get(L3CacheBytes),
                     .store_streams = integer(StoreStreams)}};
}

Target view_of_gpu(const Architecture& row) {
  return {.row = &row,
          .name = row.name(),
          .llvm_triple = row.llvm_triple(),
          .llvm_cpu = row.llvm_cpu(),
          .llvm_features = row.llvm_features(),
          .gpu = Gpu{.wave_size = static_cast<int>(row.get(DefaultWavefrontSize)),
                     .shared_bytes = row.get(MaxLdsSize),
                     .has_async_copy = row.has(HasCpAsync),
                     .has_matrix_loads = row.has(HasLdMatrix),
                     .has_bf16_pairs = row.has(HasMMA_bf16),
                     .matrix_instructions = keep_for_ever(matrix_instructions(row))},
          .has_fma = true,
          .has_f16_conversion = true,
          .has_atomics = true,
          .tuning = gpu_tuning()};
}

/// Of the CPUs, or of the GPUs.
std::span<const Target> views_of(std::span<const Architecture> rows, bool of_cpus) {
  std::vector<Target> views;
  for (const Architecture& row : rows) {
    if (is_cpu(row.instruction_set()) != of_cpus) continue;
    views.push_back(of_cpus ? view_of_cpu(row) : view_of_gpu(row));
  }
  return keep_for_ever(views);
}

template <class Predicate>
const DotInstruction* find_dot(std::span<const DotInstruction> instructions, Predicate is_wanted) {
  const auto found = std::ranges::find_if(instructions, is_wanted);
  return found == instructions.end() ? nullptr : &*found;
}

}  // namespace

double Target::multiply_add_cost(DType type) const {
  if (is_float(type)) return has_fma ? 1 : 2;
  return bit_width(type) == 64 ? 4 : 3;
}

const DotInstruction* Target::find_vector_dot(WordFactors factors) const {
  return find_dot(dot_instructions, [&](const DotInstruction& each) {
    return each.tile_side == 0 && !each.takes_squares &&
           (each.factors == factors || each.factors == factors.swapped());
  });
}

const DotInstruction* Target::find_square_dot(WordFactors factors) const {
  return find_dot(dot_instructions, [&](const DotInstruction& each) {
    return each.takes_squares && each.factors == factors;
  });
}

const DotInstruction* Target::find_tile_dot(WordFactors factors) const {
  return find_dot(dot_instructions, [&](const DotInstruction& each) {
    return each.tile_side > 0 && each.factors == factors;
  });
}

std::span<const Target> cpu_targets() {
  static const auto kTargets = views_of(database_in_use().rows(), /*of_cpus=*/true);
  return kTargets;
}

std::span<const Target> gpu_targets() {
  static const auto kTargets = views_of(database_in_use().rows(), /*of_cpus=*/false);
  return kTargets;
}

const Target& find_target(std::string_view name) {
  if (plain_name(name) == "host") return host_target();
  const Architecture& row = database_in_use().find(name);
  const auto targets = is_cpu(row.instruction_set()) ? cpu_targets() : gpu_targets();
  return *std::ranges::find(targets, &row, &Target::row);
}

const Target& target_with(const ArchitectureFacts& facts) {
  static std::mutex mutex;
  static auto& rows = *new std::deque<Architecture>;
  static auto& views = *new std::deque<Target>;
  const std::scoped_lock lock(mutex);
  for (const Target& view : views) {
    if (view.row->facts() == facts) return view;
  }
  const Architecture& row = rows.emplace_back(facts);
  return views.emplace_back(is_cpu(row.instruction_set()) ? view_of_cpu(row) : view_of_gpu(row));
}

const Target& host_target() {
  static const auto kTargets = views_of(host_architectures(), /*of_cpus=*/true);
  return *std::ranges::find(kTargets, &host_architecture(), &Target::row);
}

bool runs_on_host(const Target& target) {
  return runs_on_host(*target.row);
}

}  // namespace frit::impl
