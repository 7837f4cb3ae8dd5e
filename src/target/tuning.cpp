#include "target/tuning.hpp"

#include <algorithm>
#include <cmath>

namespace frit::impl {

int64_t SplitRule::chunks(const RowWork& work, int cores) const {
  const double idle = cores * tasks_per_core / std::max(work.tasks, 1.0);
  if (idle < 2 || work.elements * (1 - (1 / idle)) < least_saving) return 1;
  const double most =
      std::min({surplus * idle, work.length / least_length, work.elements / least_elements});
  // Whole rounds of tasks leave no core idle at the end.
  const double round = std::floor(idle);
  return static_cast<int64_t>(most > round ? std::floor(most / round) * round
                                           : std::max(most, 1.0));
}

int64_t Tuning::reduction_chunks(double rows, double length, bool interleaved,
                                 double weight) const {
  // The runs of short rows stay in the cache, however narrow they are.
  constexpr double kLongRow = 1024;
  const double together =
      interleaved && length >= kLongRow ? std::clamp(rows, 1.0, split.interleaved_rows) : 1;
  const RowWork work{rows / together, length, length * together * weight};
  return std::max(split.reductions.chunks(work, cores),
                  split.long_reductions.chunks(work, split.spare_cores));
}

Tuning gpu_tuning() {
  const SplitRule rows{
      .least_saving = 1 << 14, .least_length = 256, .least_elements = 1 << 14, .tasks_per_core = 2};
  const SplitRule tiles{
      .least_saving = 1 << 14, .least_length = 256, .least_elements = 1, .surplus = 2};
  return {
      .cores = 132,
      .l2_bytes = 0,  // No thread can count on a cache to keep its row.
      .fusion = {.most_stored_keys_per_column = 0, .merges_chains = false, .factor_load_bytes = 16},
      .split = {.reductions = rows,
                .spare_cores = 0,
                .products = tiles,
                .streams = tiles,
                .scans = rows,
                .sorts = {.least_saving = 1 << 17, .least_length = 256, .surplus = 2},
                .selections = tiles,
                .tile_side = 128,
                .interleaved_rows = 32,
                .longest_sort = 2048,  // Shared memory holds so many.
                .scans_regroup = true},
      .cascade = std::nullopt,
      .winograd = std::nullopt,
      .few_filters = std::nullopt,
      .library = LibraryTuning()};
}

}  // namespace frit::impl
