#include "device/sim/shared_memory.hpp"

#include <bit>
#include <string_view>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::sim {
namespace {

[[noreturn]] void report_race(int thread, std::string_view does, int64_t byte, int other,
                              std::string_view did) {
  fail(Status::RuntimeError,
       "a race: thread {} {} byte {} of shared memory, which thread {} {} with no barrier between",
       thread, does, byte, other, did);
}

[[noreturn]] void report_copy(int thread, std::string_view does, int64_t byte, int other) {
  fail(Status::RuntimeError,
       "a race: thread {} {} byte {} of shared memory before thread {} has awaited its copy to it",
       thread, does, byte, other);
}

}  // namespace

void SharedMemory::reset(int64_t bytes) {
  lines_.resize(ceil_div(bytes, sizeof(Line)));
  cells_.assign(lines_.size(), {});
  cell_shift_ = std::countr_zero(sizeof(Line));
  phase_ = 0;
}

void SharedMemory::split_cells() {
  cells_.resize(2 * cells_.size());
  for (size_t position = cells_.size(); position-- > 0;) cells_[position] = cells_[position / 2];
  --cell_shift_;
}

template <class Visit>
std::byte* SharedMemory::touch(SharedRange range, Visit visit) {
  while (range.bytes < (1 << cell_shift_)) split_cells();
  for (int64_t byte = range.first; byte < range.first + range.bytes; byte += 1 << cell_shift_) {
    Cell& cell = cells_[byte >> cell_shift_];
    if (cell.phase != phase_ && cell.state != State::Copying) {
      cell = {.phase = phase_, .state = cell.state};
    }
    visit(cell, byte);
  }
  return reinterpret_cast<std::byte*>(lines_.data()) + range.first;
}

std::byte* SharedMemory::read(int thread, SharedRange range) {
  return touch(range, [thread](Cell& cell, int64_t byte) {
    if (cell.state == State::Copying) report_copy(thread, "reads", byte, cell.writer);
    if (cell.state == State::Unwritten) {
      fail(Status::RuntimeError,
           "thread {} reads byte {} of shared memory, which nothing wrote before the last barrier",
           thread, byte);
    }
    if (cell.writer != kNobody && cell.writer != thread) {
      report_race(thread, "reads", byte, cell.writer, "wrote");
    }
    if (cell.reader == thread) return;
    cell.other_reader = cell.reader;
    cell.reader = static_cast<int16_t>(thread);
  });
}

std::byte* SharedMemory::change(int thread, SharedRange range, State state) {
  return touch(range, [thread, state](Cell& cell, int64_t byte) {
    if (cell.state == State::Copying) report_copy(thread, "writes", byte, cell.writer);
    if (cell.writer != kNobody && cell.writer != thread) {
      report_race(thread, "writes", byte, cell.writer, "wrote");
    }
    const int reader = cell.reader == thread ? cell.other_reader : cell.reader;
    if (reader != kNobody) report_race(thread, "writes", byte, reader, "read");
    cell.writer = static_cast<int16_t>(thread);
    cell.state = state;
  });
}

std::byte* SharedMemory::write(int thread, SharedRange range) {
  return change(thread, range, State::Written);
}

std::byte* SharedMemory::start_copy(int thread, SharedRange range) {
  return change(thread, range, State::Copying);
}

void SharedMemory::finish_copy(SharedRange range) {
  touch(range, [this](Cell& cell, int64_t /*byte*/) {
    cell = {.phase = phase_, .state = State::Written, .writer = cell.writer};
  });
}

}  // namespace frit::impl::sim
