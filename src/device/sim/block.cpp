#include "device/sim/block.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "support/error.hpp"

namespace frit::impl::sim {
namespace {

/// For the simulator's own calls on a thread's stack, a report among them, and for signal handlers.
constexpr int64_t kSpareStackBytes = 128 << 10;

/// As the listing of a kernel has it.
std::string_view name_of(Operation operation) {
  switch (operation) {
    case Operation::Load: return "load";
    case Operation::Store: return "store";
    case Operation::Atomic: return "atomic";
    case Operation::CopyAsync: return "copy_async";
    case Operation::CommitCopies: return "commit_copies";
    case Operation::AwaitCopies: return "await_copies";
    case Operation::Barrier: return "barrier";
    case Operation::Exchange: return "exchange";
    case Operation::LoadMatrices: return "load_matrices";
    case Operation::MatrixProduct: return "matrix_product";
    case Operation::Division: return "division";
  }
  internal_error("an operation has no name");
}

std::string name_of(const Site& site) {
  return fmt::format("{} {}", name_of(site.operation), site.ordinal);
}

std::string name_of_memory(const Site& site) {
  switch (site.space) {
    case Space::Shared: return fmt::format("the shared region at {}", site.base);
    case Space::Table: return "a table";
    case Space::FaultRecord: return "the fault record";
    default: return fmt::format("buffer {}", site.base);
  }
}

/// One thread's access, at an offset from its base.
struct Access {
  const Site& site;
  int thread;
  int64_t offset;
  int bytes;

  [[noreturn]] void report(std::string_view kind, std::string_view reason) const {
    fail(Status::RuntimeError, "a {} access: thread {} {} {} bytes at byte {} of {}, {}", kind,
         thread, site.writes() ? "writes" : "reads", bytes, offset, name_of_memory(site), reason);
  }

  /// The base lies at `address`, and may be reached from offset `first` to before `end`.
  void check(uint64_t address, int64_t first, int64_t end) const {
    if (offset < first || offset > end - bytes) {
      report("stray", fmt::format("which reaches from {} to {}", first, end));
    }
    check_alignment(address);
  }

  void check_alignment(uint64_t address) const {
    const uint64_t low_bits = bytes - 1;
    if (((bytes | (address + offset)) & low_bits) != 0) {
      report("misaligned",
             fmt::format("{} past a multiple of {}", (address + offset) % bytes, bytes));
    }
  }
};

}  // namespace

template <auto Method, class... Operands>
auto Block::guarded(ThreadState* state, const Site* site, Operands... operands) noexcept {
  auto& thread = static_cast<Thread&>(*state);
  Block& block = *thread.block;
  try {
    return (block.*Method)(thread, *site, operands...);
  } catch (...) {
    block.failure_ = std::current_exception();
    block.current_site_ = site;
  }
  while (true) thread.fiber.pause();
}

void Block::prepare(const BlockSetup& setup) {
  setup_ = setup;
  const KernelCall& call = *setup.call;
  stacks_.reserve(call.threads, setup.header.frame_bytes + kSpareStackBytes);
  counter_ = setup.counts_traffic ? std::optional(TrafficCounter()) : std::nullopt;
  threads_.resize(call.threads);
  states_.clear();
  for (Thread& thread : threads_) {
    thread.locate = guarded<&Block::locate, int64_t>;
    thread.copy_async = guarded<&Block::copy_async, int64_t, const Site*, int64_t, int64_t>;
    thread.perform = guarded<&Block::perform, int64_t, int64_t>;
    thread.buffers = call.buffers.data();
    thread.sizes = call.arguments.data();
    thread.thread_index = static_cast<int32_t>(states_.size());
    thread.block = this;
    states_.push_back(&thread);
  }
}

Fault Block::run(int64_t index) {
  shared_.reset(setup_.call->shared_bytes);
  fault_ = {};
  try {
    if (setup_.header.waits || counter_) {
      run_as_fibers(static_cast<int32_t>(index));
    } else {
      run_in_turn(static_cast<int32_t>(index));
    }
  } catch (const Error& error) {
    const std::string place = current_site_ == nullptr ? "" : " at " + name_of(*current_site_);
    fail(error.status(), "the simulator stopped block {}{}: {}", index, place, error.what());
  }
  return fault_;
}

void Block::run_in_turn(int32_t index) {
  const auto body = [](void* erased) noexcept {
    Thread& self = *static_cast<Thread*>(erased);
    const BlockSetup& setup = self.block->setup_;
    for (self.thread_index = 0; self.thread_index < setup.header.threads; ++self.thread_index) {
      setup.kernel(&self);
    }
  };
  Thread& thread = threads_.front();
  thread.block_index = index;
  thread.fiber.start(stacks_[0], body, &thread);
  thread.fiber.resume();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Block::run_as_fibers(int32_t index) {
  stacks_in_use_ = 0;
  for (Thread& thread : threads_) {
    thread.block_index = index;
    thread.has_started = false;
    thread.copies.clear();
  }
  const size_t wave_size = setup_.gpu->wave_size;
  do {
    for (size_t first = 0; first < threads_.size(); first += wave_size) {
      run_wave(std::span(threads_).subspan(first, wave_size));
    }
    shared_.pass_barrier();
  } while (meeting_point(threads_) != nullptr);
}

void Block::run_wave(std::span<Thread> wave) {
  while (true) {
    current_site_ = nullptr;
    for (Thread& thread : wave) resume(thread);
    const Site* site = meeting_point(wave);
    const bool goes_on = site != nullptr && site->operation != Operation::Barrier;
    if (goes_on) perform_together(*site, wave);
    if (counter_) counter_->settle();
    if (!goes_on) return;
  }
}

void Block::resume(Thread& thread) {
  const bool starts = !std::exchange(thread.has_started, true);
  if (starts) {
    const auto body = [](void* erased) noexcept {
      Thread& self = *static_cast<Thread*>(erased);
      self.block->setup_.kernel(&self);
    };
    thread.fiber.start(stacks_[stacks_in_use_], body, &thread);
  }
  thread.waits_at = nullptr;
  thread.fiber.resume();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (thread.waits_at != nullptr) {
    if (starts) ++stacks_in_use_;  // A thread that never waits leaves its stack to the next.
  } else if (!thread.copies.empty()) {
    fail(Status::RuntimeError,
         "thread {} ends without having awaited its copy to byte {} of shared memory",
         thread.thread_index, thread.copies.front().range.first);
  }
}

const Site* Block::meeting_point(std::span<const Thread> threads) {
  const auto describe = [](const Thread& thread) {
    if (thread.waits_at == nullptr) return fmt::format("thread {} has ended", thread.thread_index);
    return fmt::format("thread {} waits at {}", thread.thread_index, name_of(*thread.waits_at));
  };
  const Site* site = threads.front().waits_at;
  for (const Thread& thread : threads) {
    const bool is_there = thread.waits_at == site;
    if (is_there && (site == nullptr || thread.iteration == threads.front().iteration)) continue;
    fail(Status::RuntimeError, "a divergent {}: {}, but {}{}",
         name_of((site != nullptr ? site : thread.waits_at)->operation), describe(threads.front()),
         describe(thread), is_there ? " in another iteration" : "");
  }
  return site;
}

Wave Block::lanes_of(std::span<Thread> wave) const {
  return std::span(states_).subspan(wave.front().thread_index, wave.size());
}

void Block::perform_together(const Site& site, std::span<Thread> wave) {
  current_site_ = &site;
  if (site.operation == Operation::LoadMatrices) {
    load_matrices(site, wave);
  } else if (site.operation == Operation::MatrixProduct) {
    matrix_unit(site).multiply(lanes_of(wave));
  } else {
    require(site.immediate >= 0 && site.immediate < std::ssize(wave), Status::RuntimeError,
            "lane {} is not in a wave of {}", site.immediate, wave.size());
    for (size_t lane = 0; lane < wave.size(); ++lane) {
      std::memcpy(wave[lane].result.data(), &wave[lane ^ site.immediate].operand, sizeof(int64_t));
    }
  }
}

void Block::load_matrices(const Site& site, std::span<Thread> wave) {
  std::array<const std::byte*, 4 * kMatrixRows> rows{};
  const size_t used_rows = static_cast<size_t>(site.bytes) / kMatrixRowBytes * kMatrixRows;
  for (size_t lane = 0; lane < wave.size(); ++lane) {
    // Before sm_80, also the addresses that are not used must be valid.
    const Thread& thread = wave[lane];
    const SharedRange range = shared_range(thread, site, thread.operand, kMatrixRowBytes);
    if (lane >= used_rows) continue;
    rows.at(lane) = shared_.read(thread.thread_index, range);
    shared_.read(thread.thread_index ^ 1, range);  // A row goes to several lanes.
    count(thread, site, range.first, range.bytes);
  }
  distribute_matrices(std::span(rows).first(used_rows), site.immediate != 0, lanes_of(wave));
}

const MatrixUnit& Block::matrix_unit(const Site& site) {
  const MatrixInstruction& instruction = setup_.gpu->matrix_instructions[site.immediate];
  const auto found = std::ranges::find(matrix_units_, instruction, &MatrixUnit::instruction);
  return found != matrix_units_.end() ? *found : matrix_units_.emplace_back(instruction);
}

std::byte* Block::locate(Thread& thread, const Site& site, int64_t offset) {
  const Access access{site, thread.thread_index, offset, site.bytes};
  switch (site.space) {
    case Space::Shared: {
      const SharedRange range = shared_range(thread, site, offset, site.bytes);
      count(thread, site, range.first, range.bytes);
      return site.writes() ? shared_.write(access.thread, range)
                           : shared_.read(access.thread, range);
    }
    case Space::Table:
      access.check(0, 0, site.length);
      if (site.writes()) access.report("stray", "which is read-only");
      return nullptr;
    case Space::FaultRecord:
      access.check(0, 0, sizeof(Fault));
      if (site.operation != Operation::Store || site.bytes != sizeof(Fault)) {
        access.report("torn", "which may only be written, and as a whole");
      }
      return reinterpret_cast<std::byte*>(&fault_);
    default: return locate_in_buffer(thread, site, offset);
  }
}

std::byte* Block::locate_in_buffer(const Thread& thread, const Site& site, int64_t offset) {
  const Access access{site, thread.thread_index, offset, site.bytes};
  const KernelCall& call = *setup_.call;
  if (site.base >= std::ssize(call.buffers)) access.report("stray", "which is not an argument");
  const std::span<std::byte> extent = call.extents[site.base];
  auto* base = static_cast<std::byte*>(call.buffers[site.base]);
  const int64_t first = extent.empty() ? 0 : extent.data() - base;
  access.check(reinterpret_cast<uintptr_t>(base), first, first + std::ssize(extent));
  if (site.space == Space::ReadOnlyBuffer && site.writes()) {
    access.report("stray", "which is read-only");
  }
  count(thread, site, reinterpret_cast<uintptr_t>(base + offset), site.bytes);
  if (setup_.updated == nullptr) return base + offset;
  const Visitor visitor{thread.block_index, thread.thread_index, shared_.phase()};
  return setup_.updated->record(site, visitor, base + offset);
}

SharedRange Block::shared_range(const Thread& thread, const Site& site, int64_t offset,
                                int bytes) const {
  const Access access{site, thread.thread_index, offset, bytes};
  if (site.base < 0 || site.base + site.length > setup_.call->shared_bytes) {
    access.report("stray", fmt::format("whose {} bytes are not within the block's {}", site.length,
                                       setup_.call->shared_bytes));
  }
  access.check(site.base, 0, site.length);
  return {site.base + offset, bytes};
}

void Block::count(const Thread& thread, const Site& site, uint64_t address, int bytes) {
  if (counter_) counter_->record(site, thread.thread_index % setup_.gpu->wave_size, address, bytes);
}

void Block::copy_async(Thread& thread, const Site& to, int64_t to_offset, const Site* from,
                       int64_t from_offset, int64_t condition) {
  const SharedRange range = shared_range(thread, to, to_offset, to.bytes);
  count(thread, to, range.first, range.bytes);
  // Nobody may look before the await, so the bytes can as well arrive now.
  std::byte* destination = shared_.start_copy(thread.thread_index, range);
  if (condition != 0) {
    std::memcpy(destination, locate_in_buffer(thread, *from, from_offset), range.bytes);
  } else {
    // The manual excuses the address from nothing but being read.
    Access{*from, thread.thread_index, from_offset, range.bytes}.check_alignment(0);
    std::memset(destination, 0, range.bytes);
  }
  thread.copies.push_back({range, thread.committed_groups});
}

void Block::await_copies(Thread& thread, int64_t pending_groups) {
  const auto first_pending = std::ranges::lower_bound(
      thread.copies, thread.committed_groups - pending_groups, {}, &PendingCopy::group);
  for (const PendingCopy& copy : std::span(thread.copies.begin(), first_pending)) {
    shared_.finish_copy(copy.range);
  }
  thread.copies.erase(thread.copies.begin(), first_pending);
}

void Block::perform(Thread& thread, const Site& site, int64_t operand, int64_t iteration) {
  switch (site.operation) {
    case Operation::CommitCopies: ++thread.committed_groups; break;
    case Operation::AwaitCopies: await_copies(thread, site.immediate); break;
    case Operation::Division:
      require(operand == 0, Status::RuntimeError,
              "thread {} divides by zero, or the least integer by -1", thread.thread_index);
      break;
    default:
      thread.waits_at = &site;
      thread.operand = operand;
      thread.iteration = iteration;
      thread.fiber.pause();
  }
}

}  // namespace frit::impl::sim
