// What the cost models know of a machine. A change here changes speed, and at most the order of a
// sum. Nothing here depends on the number of threads that a run gets, so no result does.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

namespace frit::impl {

/// Costs are for one element, in the units of the op table, where an addition is 1.
struct FusionTuning {
  double read_cost = 4;
  double write_cost = 8;
  double uncached_write_cost = 32;
  double launch_cost = 50'000;    ///< Of one more kernel.
  double cached_bytes = 8 << 20;  ///< A larger tensor has left the caches when it is read again.
  /// A task of a chain of products takes all the columns of its rows, which must fit its cache.
  double most_chained_columns = 1024;
  /// A constant matrix after a softmax is a linear layer, which is faster on its packed weights
  /// than streamed. That stores the softmax, so it may be only so many times as large as the
  /// result.
  double most_stored_keys_per_column = 8;
  /// Whether chains that share an inner product run in one kernel, which then holds all their sums.
  bool merges_chains = true;
  /// If not 0, the factors of a convolution are laid out for loads of so many aligned bytes.
  int factor_load_bytes = 0;
};

/// Work that has some independent tasks, each of which runs along a row.
struct RowWork {
  double tasks = 1;
  double length = 1;    ///< Of the row.
  double elements = 1;  ///< That a task reads, or as many as would take as long.
};

/// When one kind of kernel is cut along its rows into chunks, so that idle cores get tasks.
struct SplitRule {
  /// A split has to take so many elements off each task to repay another kernel.
  double least_saving = 1 << 16;
  double least_length = 64;      ///< Of a chunk. It keeps the partial results few.
  double least_elements = 4096;  ///< Of a chunk.
  double tasks_per_core = 1;     ///< That keep a core busy.
  double surplus = 4;            ///< How many times that many a split aims for.

  /// 1 for no split.
  [[nodiscard]] int64_t chunks(const RowWork& work, int cores) const;
};

struct SplitTuning {
  SplitRule reductions{.least_saving = 1 << 15};
  /// A split of long reductions costs next to nothing. So it also serves `spare_cores`, in case a
  /// saved executable meets a larger machine.
  SplitRule long_reductions{
      .least_saving = 120'000, .least_length = 512, .least_elements = 1 << 15, .surplus = 2};
  int spare_cores = 48;
  SplitRule products{.least_length = 512};
  SplitRule streams{.least_length = 128};
  SplitRule scans;
  SplitRule sorts{.surplus = 1};
  SplitRule selections{.surplus = 2};

  double tile_side = 64;  ///< The rows, and the columns, that a task of a product should have.
  double interleaved_rows = 1024;  ///< So many rows that alternate in memory make one task.
  double longest_sort = std::numeric_limits<double>::infinity();  ///< In one task.
  /// Whether a scan's own kernel regroups float operations, so that a split changes nothing more.
  bool scans_regroup = false;
};

/// When kernels run as a cascade. Sizes are shares of one core's second-level cache.
struct CascadeTuning {
  /// With no more than this for each core, a whole tensor stays in their caches.
  double least_share_of_l2 = 0.5;
  double stripe_share_of_l2 = 1.0 / 16;        ///< What one stripe should add to a rolling buffer.
  double most_share_of_l2 = 1;                 ///< For a cascade's rolling buffers and weights.
  double nanoseconds_per_spilled_byte = 0.04;  ///< To store it past that cache, and load it again.
  double nanoseconds_per_operation = 0.15;     ///< On a vector.
  double starts_per_core = 2;  ///< At its own stripes, and then at some of another core's.
};

/// When a convolution runs by Winograd's algorithm. Costs are in multiply-adds of one element.
struct WinogradTuning {
  double transformed_cost = 32;  ///< Of storing a transformed element, and loading it again.
  double weight_cost = 10;       ///< Of waiting for a transformed weight from memory.
  double most_share = 0.85;      ///< Of the plain convolution's time. It also takes more memory.
};

/// When the taps of a convolution become filters. Costs are in multiply-adds of one element.
struct FewFiltersTuning {
  double least_channels = 8;  ///< With fewer, vectors along the rows of the image are as good.
  double stored_cost = 12;    ///< Of storing what a tap contributes, and adding it.
  double kernel_cost = 2e5;
  double most_share = 0.8;  ///< Of the plain convolution's time.
};

/// Costs are in vector instructions.
struct SimdTuning {
  double nanoseconds_per_instruction = 0.25;
  double nanoseconds_per_cached_byte = 0.02;  ///< From the second-level cache.
  double sums_in_flight = 8;      ///< So many independent sums keep the multiply-add units busy.
  double across_lanes_cost = 30;  ///< Of reducing a vector to a scalar.
  double fetch_cost = 0.6;        ///< Of an element from the shared cache, if a copy waits for it.
  double prefetch_cost = 0.15;    ///< The same while products run.
  double run_start_cost = 200;    ///< Until the hardware prefetches a new run of memory.
  double task_cost = 500;
  double spill_cost = 6;  ///< Of a vector that leaves the first-level cache between two stages.
  /// Cores never run at quite the same speed, so the others wait for about this much of a task.
  double last_task_share = 0.1;

  // The points of a task.
  double short_task = 1024;   ///< So many hide the cost of starting it.
  double cached_task = 2048;  ///< So many stay in the first-level cache from stage to stage.
  double long_task = 8192;
  double tasks_per_core = 16;  ///< So that the last task leaves the other cores little to wait.

  double prefetched_bytes = 2048;               ///< How far ahead of a loop memory is asked for.
  double prefetched_bytes_of_products = 16384;  ///< They do next to nothing with each line.
  double prefetched_bytes_of_panels = 4096;     ///< Of packed weights that few rows read.
  /// The most of the shared cache that one result counts on. A large machine has other users too.
  double most_cached_bytes = 16 << 20;

  // The keys in one block of a streamed attention.
  double keys_between_tiles = 72;  ///< If its dots run in register tiles.
  double keys_between_loops = 512;
};

struct SimtTuning {
  double busy_threads = 1024;  ///< So many on one core hide the latency of memory.
  int busy_waves = 4;          ///< So many keep its matrix units busy.
  // Copying an element to shared memory takes as long as so many products of two elements.
  double copy_cost_on_matrix_units = 96;
  double copy_cost_on_multiply_adds = 24;
  // The registers of one thread that each form may count on. The rest of 255 is for all else.
  double row_registers = 64;
  int sum_registers = 64;
  int wide_sum_registers = 128;  ///< If no tile passes through the registers.
  int attention_registers = 160;
};

/// When a product gets a kernel that does nothing else, so that the vendor's library can run it.
struct LibraryTuning {
  /// A smaller result has too few tiles, and gains more from a split of its depth.
  double least_results = 1 << 17;
  double least_side = 64;  ///< With fewer rows or columns, any kernel only waits for memory.
  /// A matrix that has to be stored for the library repays its trip through memory if each element
  /// is in so many products.
  double least_reuse = 512;
};

struct Tuning {
  int cores = 8;                ///< How many threads, or a GPU's blocks, run side by side.
  int64_t l1_bytes = 32 << 10;  ///< The data caches of one core.
  int64_t l2_bytes = 512 << 10;
  int64_t l3_bytes = 8 << 20;  ///< One of the caches that several cores share.
  int store_streams = 8;  ///< How many outputs one loop can write past the cache, and gain by it.
  /// About how many rows or columns of a product share one copy of the other factor.
  double factor_reuse = 256;

  FusionTuning fusion;
  SplitTuning split;
  std::optional<CascadeTuning> cascade = CascadeTuning();     ///< None where kernels cannot run so.
  std::optional<WinogradTuning> winograd = WinogradTuning();  ///< None where it never pays.
  std::optional<FewFiltersTuning> few_filters = FewFiltersTuning();  ///< The same.
  SimdTuning simd;
  SimtTuning simt;
  std::optional<LibraryTuning> library;  ///< None where no vendor has one.

  /// The chunks for `rows` reductions of `length` elements, each as costly as `weight` plain ones.
  /// Rows are `interleaved` if neighbouring elements in memory belong to different ones.
  [[nodiscard]] int64_t reduction_chunks(double rows, double length, bool interleaved,
                                         double weight) const;
};

/// A split of stages that depend on each other takes more kernels, and more trips through memory.
inline constexpr double kWeightOfDependentStages = 0.5;

/// One thread of a GPU applies fewer updates of a scatter in the time of two more launches.
inline constexpr double kLeastParallelUpdates = 64;

/// A product that is less deep gains nothing from narrow factors.
inline constexpr double kLeastNarrowDepth = 8;

/// Fewer rows wait for weights in blocks, which unpack to floats faster than to bytes.
inline constexpr double kLeastRowsForIntegerBlocks = 8;

/// For a GPU with a typical number of cores. A device replaces that by its own.
[[nodiscard]] Tuning gpu_tuning();

}  // namespace frit::impl
