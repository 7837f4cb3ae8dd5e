// How a GPU kernel that was compiled for the host talks to the simulator.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace frit::impl::sim {

/// The instructions that need the simulator.
enum class Operation : uint8_t {
  Load,
  Store,
  Atomic,
  CopyAsync,
  CommitCopies,
  AwaitCopies,
  Barrier,
  Exchange,       ///< Its operand is the bits that the lane offers.
  LoadMatrices,   ///< Its operand is the offset of the lane's row.
  MatrixProduct,  ///< Its immediate is a position in `Gpu::matrix_instructions`.
  Division,       ///< Its operand says whether the result is undefined.
};

enum class Space : uint8_t { None, Buffer, ReadOnlyBuffer, Shared, Table, FaultRecord };

/// What is constant about one instruction of a kernel.
struct Site {
  Operation operation = Operation::Load;
  Space space = Space::None;
  int16_t bytes = 0;    ///< That it moves. For LoadMatrices, a row of each matrix.
  int32_t ordinal = 0;  ///< Among the kernel's instructions with this operation, from 1.
  int64_t base = 0;     ///< Which buffer, or where a region of shared memory starts.
  int64_t length = 0;   ///< In bytes, of that region or of a table.
  int64_t immediate = 0;

  [[nodiscard]] bool writes() const {
    if (operation == Operation::CopyAsync) return space == Space::Shared;
    return operation == Operation::Store || operation == Operation::Atomic;
  }
};

/// A lane's part of a matrix, or any other value that passes between lanes.
using Registers = std::array<std::byte, 32>;

/// The one argument of a kernel. Offsets are in bytes. A call that finds an error never returns.
struct ThreadState {
  /// Checks a load, a store or an atomic, and gives its address, unless that lies in a table.
  std::byte* (*locate)(ThreadState*, const Site*, int64_t offset) = nullptr;
  void (*copy_async)(ThreadState*, const Site* to, int64_t to_offset, const Site* from,
                     int64_t from_offset, int64_t condition) = nullptr;
  /// Any other operation. `iteration` is a hash of how far the loops around it have come.
  void (*perform)(ThreadState*, const Site*, int64_t operand, int64_t iteration) = nullptr;

  void* const* buffers = nullptr;
  const int64_t* sizes = nullptr;
  int32_t block_index = 0;
  int32_t thread_index = 0;

  Registers result{};  ///< Of `perform`. Before a matrix product, it is the sum to add to.
  Registers a{};
  Registers b{};
};

/// In a set of buffers. The last bit stands for all further ones.
[[nodiscard]] constexpr uint64_t bit_of_buffer(uint64_t position) {
  return uint64_t{1} << std::min<uint64_t>(position, 63);
}

/// The start of a simulated kernel's image. The code of a `ThreadKernel` follows at once.
struct KernelHeader {
  int64_t frame_bytes = 0;  ///< No less than it takes of the stack.
  uint64_t read_buffers = 0;
  uint64_t written_buffers = 0;
  int32_t shared_bytes = 0;
  int16_t threads = 0;
  uint8_t narrowest_access = 0;  ///< To a buffer, in bytes.
  bool waits = false;            ///< Whether a thread may have to wait, for others or for a copy.
};

using ThreadKernel = void (*)(ThreadState*);

}  // namespace frit::impl::sim
