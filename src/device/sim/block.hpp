#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "device/sim/fiber.hpp"
#include "device/sim/matrix_unit.hpp"
#include "device/sim/shared_memory.hpp"
#include "device/sim/traffic.hpp"
#include "device/sim/updated_memory.hpp"
#include "runtime/device.hpp"
#include "runtime/simulation.hpp"

namespace frit::impl::sim {

/// What the blocks of a launch have in common.
struct BlockSetup {
  ThreadKernel kernel = nullptr;
  KernelHeader header;
  const Gpu* gpu = nullptr;
  const KernelCall* call = nullptr;
  UpdatedMemory* updated = nullptr;  ///< Null if there is none.
  bool counts_traffic = false;
};

/// Runs blocks on one thread of the host, and keeps its memory from one launch to the next.
///
/// Each GPU thread is a fiber, which runs until it needs others. A wave goes on as far as its next
/// barrier before the next wave has its turn. The checks do not depend on that order. Threads that
/// never wait share one fiber, which is only there to be abandoned after a report.
class Block {
 public:
  void prepare(const BlockSetup& setup);
  /// Whatever the kernel does wrong is an `Error`.
  [[nodiscard]] Fault run(int64_t index);
  /// Since `prepare`.
  [[nodiscard]] Traffic traffic() const { return counter_ ? counter_->traffic() : Traffic{}; }

 private:
  struct PendingCopy {
    SharedRange range;
    int64_t group = 0;
  };
  struct Thread : ThreadState {
    Block* block = nullptr;
    Fiber fiber;
    bool has_started = false;
    const Site* waits_at = nullptr;  ///< Null once it has ended.
    int64_t operand = 0;             ///< Of the instruction that it waits at.
    int64_t iteration = 0;
    std::vector<PendingCopy> copies;  ///< The oldest first.
    int64_t committed_groups = 0;
  };

  // On the host's stack.
  void run_in_turn(int32_t index);
  void run_as_fibers(int32_t index);
  void run_wave(std::span<Thread> wave);
  void resume(Thread& thread);
  /// Where all of `threads` wait, or null if all have ended.
  static const Site* meeting_point(std::span<const Thread> threads);
  void perform_together(const Site& site, std::span<Thread> wave);
  void load_matrices(const Site& site, std::span<Thread> wave);
  const MatrixUnit& matrix_unit(const Site& site);
  [[nodiscard]] Wave lanes_of(std::span<Thread> wave) const;

  // On a thread's stack, called by its kernel.
  /// Calls `Method`. If that throws, it leaves the exception to the host's stack, and never
  /// returns.
  template <auto Method, class... Operands>
  static auto guarded(ThreadState* state, const Site* site, Operands... operands) noexcept;
  std::byte* locate(Thread& thread, const Site& site, int64_t offset);
  void copy_async(Thread& thread, const Site& to, int64_t to_offset, const Site* from,
                  int64_t from_offset, int64_t condition);
  void perform(Thread& thread, const Site& site, int64_t operand, int64_t iteration);
  void await_copies(Thread& thread, int64_t pending_groups);

  std::byte* locate_in_buffer(const Thread& thread, const Site& site, int64_t offset);
  [[nodiscard]] SharedRange shared_range(const Thread& thread, const Site& site, int64_t offset,
                                         int bytes) const;
  void count(const Thread& thread, const Site& site, uint64_t address, int bytes);

  BlockSetup setup_;
  std::vector<Thread> threads_;
  std::vector<ThreadState*> states_;  ///< Of `threads_`.
  Stacks stacks_;
  int64_t stacks_in_use_ = 0;
  SharedMemory shared_;
  std::vector<MatrixUnit> matrix_units_;
  std::optional<TrafficCounter> counter_;
  alignas(sizeof(Fault)) Fault fault_;

  const Site* current_site_ = nullptr;  ///< The instruction that a report is about, if any.
  std::exception_ptr failure_;
};

}  // namespace frit::impl::sim
