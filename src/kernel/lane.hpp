// The lane level of the kernel IR: structured SSA over scalars and explicit vectors, close enough
// to the machine that code generation has no decisions left.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scalar/matrix.hpp"
#include "scalar/op.hpp"
#include "scalar/scalar.hpp"

namespace frit::impl::lane {

using ValueId = uint32_t;
using BlockId = uint32_t;

struct Type {
  DType element = DType::I64;
  int lanes = 1;

  bool operator==(const Type&) const = default;
};

// Memory is addressed by a base (Buffer, Scratch, Shared, Table or FaultRecord) and an integer
// offset in elements of the accessed type. A scalar offset is that of the first lane; a vector
// gives every lane its own. An optional last operand masks lanes off: they touch no memory and load
// as zero.
// clang-format off
#define FRIT_LANE_OPCODES(ROW)                                                                     \
  ROW(Constant,    "constant")     /* immediate: the bits */                                       \
  ROW(Size,        "size")         /* immediate: which size argument */                            \
  ROW(FirstTask,   "first_task")                                                                   \
  ROW(EndTask,     "end_task")                                                                     \
  ROW(Buffer,      "buffer")       /* immediate: which buffer argument */                          \
  ROW(Scratch,     "scratch")      /* (byte offset) into the calling thread's own memory */        \
  ROW(Table,       "table")        /* data: the bits of constants */                               \
  ROW(FaultRecord, "fault_record") /* two i64: which check failed, counted from 1, and on what */  \
  ROW(Map,         "map")          /* a native op, lane by lane */                                 \
  ROW(Extremum,    "extremum")     /* (a, b): min or max of floats. NaN wins, and -0 < +0 */       \
  ROW(Estimate,    "estimate")     /* (f32); immediate: which Estimated function */                \
  ROW(MultiplyHigh, "multiply_high") /* (a, b): the high half of the product of two unsigned */    \
  ROW(DotWords,    "dot_words")    /* (sum, u32, u32): adds their products. See `word_factors_of` */\
  ROW(DotSquares,  "dot_squares")  /* The same, for a `DotInstruction` that `takes_squares`      */\
  ROW(Splat,       "splat")                                                                        \
  ROW(LaneIds,     "lane_ids")     /* 0, 1, 2, ... */                                              \
  ROW(Vector,      "vector")       /* (a scalar for each lane...) */                               \
  ROW(Repack,      "repack")       /* the same bits in other lanes, the first in the low bits */   \
  ROW(Shuffle,     "shuffle")      /* (a, b); data: lanes of a followed by b. One gives a scalar */\
  ROW(Lookup,      "lookup")       /* (table, indices): its lane at each index, modulo its length */\
  ROW(Scale,       "scale")        /* (x, whole): x * 2^whole, of floats, rounded once */          \
  ROW(Any,         "any")          /* whether any lane is true */                                  \
  ROW(Load,        "load")         /* (base, offset, mask?) */                                     \
  ROW(Store,       "store")        /* (base, offset, value, mask?) */                              \
  ROW(StreamStore, "stream_store") /* (base, offset, value): aligned to its size, past the cache */\
  ROW(IsAligned,   "is_aligned")   /* (base, offset); immediate: to how many bytes */              \
  ROW(Prefetch,    "prefetch")     /* (base, offset), which may lie anywhere: to the L2 cache    */\
  ROW(Loop,        "loop")         /* (begin, end, step, initial values...) */                     \
  ROW(If,          "if")           /* (condition, the results if it is false...) */                \
  ROW(Argument,    "argument")     /* of a loop's block: the counter, then the carried values */   \
  ROW(Result,      "result")       /* (loop or if); immediate: which of its results */

// Some CPUs have eight tile registers, each a matrix of 32-bit words. They are no values: these
// instructions name them by number, and keep their order. The immediate is the register that is
// written or stored. In memory, a tile's rows lie `pitch` elements apart.
#define FRIT_LANE_TILE_OPCODES(ROW)                                                                \
  ROW(ShapeTiles,  "shape_tiles")  /* data: the rows and the columns of each register in turn */   \
  ROW(ClearTile,   "clear_tile")                                                                   \
  ROW(LoadTile,    "load_tile")    /* (base, offset, pitch) */                                     \
  ROW(StreamTile,  "stream_tile")  /* a load of what the first-level cache need not keep */        \
  ROW(StoreTile,   "store_tile")   /* (base, offset, pitch) */                                     \
  ROW(TileProduct, "tile_product") /* data: the factors' types, and then their registers */

// A GPU kernel has these instead of tasks, scratch memory, streaming stores and prefetches. It is the
// code of one thread, and computes on scalars. Its loads and stores have a scalar offset and no
// mask, and move at most 16 bytes, aligned to their size. An i32 offset lies within 2^30.
//
// All the threads of a block reach a barrier together, and all the lanes of a wave an exchange or a
// matrix instruction. Only a barrier orders the accesses of a block to memory, also within a wave.
//
//  - `map_pairs` subtracts or multiplies two f16 or two bf16 at once, each rounded to its type.
//  - `atomic` has the op add, mul, min or max, on 32 or 64 bits. In a minimum or a maximum of
//    floats NaN wins, and -0 < +0.
//  - `copy_async` is (shared base, offset, buffer, offset, condition), and its immediate is 4, 8 or
//    16 bytes. Where the condition fails it reads nothing and writes zeros. The bytes have arrived
//    once the thread has committed the copy to a group, and awaited that group.
//  - `load_matrices` is NVIDIA's ldmatrix, of 1, 2 or 4 matrices. Each lane gives the address of a
//    row of 16 bytes, and gets a u32 of each matrix. Its immediate says whether to transpose.
//  - `matrix_product` is (sum, a, b), each the lane's part as the instruction set defines it. The
//    factors are packed into u32 words, unless they are f64.
#define FRIT_LANE_GPU_OPCODES(ROW)                                                                 \
  ROW(ThreadIndex,   "thread_index")   /* an i32, within the block */                              \
  ROW(BlockIndex,    "block_index")    /* an i32 */                                                \
  ROW(HostScalar,    "host_scalar")    /* immediate: the buffer argument that is a value */        \
  ROW(Shared,        "shared")         /* data: its first byte in shared memory, and its length */ \
  ROW(Barrier,       "barrier")                                                                    \
  ROW(Exchange,      "exchange")       /* (scalar) of the lane that is this one xor immediate */   \
  ROW(MapPairs,      "map_pairs")      /* (u32, u32); immediate: the type of their halves */       \
  ROW(Atomic,        "atomic")         /* (buffer, offset, scalar) */                              \
  ROW(CopyAsync,     "copy_async")                                                                 \
  ROW(CommitCopies,  "commit_copies")                                                              \
  ROW(AwaitCopies,   "await_copies")   /* immediate: how many of the last groups may be pending */ \
  ROW(LoadMatrices,  "load_matrices")  /* (shared base, offset) */                                 \
  ROW(MatrixProduct, "matrix_product") /* data: see `matrix_instruction_of` */
// clang-format on

enum class Opcode : uint8_t {
#define FRIT_ROW(id, text) id,
  FRIT_LANE_OPCODES(FRIT_ROW) FRIT_LANE_TILE_OPCODES(FRIT_ROW) FRIT_LANE_GPU_OPCODES(FRIT_ROW)
#undef FRIT_ROW
};

/// What GPUs compute in one instruction. Subnormal operands and results count as zero.
enum class Estimated : uint8_t {
  Exp2,        ///< Within 2 ULP of the rounded result, and 1 for 0.
  Reciprocal,  ///< Within 1 ULP.
};

/// Native ops behave as machine instructions do, and `math` adds what the graph promises:
///  - integer div and rem need a divisor that is not 0, and no overflow; floats have no rem;
///  - a shift count lies within the width;
///  - a float that is cast to an integer type too small for it gives an arbitrary value;
///  - float min and max give their first operand if the two are equal or either is NaN;
///  - narrow floats are only moved, selected and bitcast, except that f16 and bf16 are cast to
///    and from f32 where the target can.
struct Instruction {
  Opcode opcode = Opcode::Constant;
  Op op = Op::Add;  ///< Of a Map, an Extremum, a MapPairs or an Atomic.
  Type type;        ///< Of the result. For a base, the element is that of its contents.
  std::vector<ValueId> operands;
  int64_t immediate = 0;
  std::vector<int64_t> data;
  BlockId body = 0;  ///< Of a Loop or an If.

  bool operator==(const Instruction&) const = default;
};

struct Block {
  std::vector<ValueId> arguments;
  std::vector<ValueId> instructions;
  std::vector<ValueId> yields;
};

/// What each block of a GPU kernel consists of.
struct ThreadBlock {
  int threads = 0;  ///< Whole waves.
  int64_t shared_bytes = 0;
  /// By buffer argument: whether nothing writes its memory while the kernel runs.
  std::vector<bool> is_read_only;
  std::string name = "kernel";  ///< An identifier, which the vendors' profilers show.
};

/// A kernel. On a CPU, one call performs the tasks in [first_task, end_task).
struct Function {
  std::vector<Instruction> values;
  std::vector<Block> blocks;  ///< The first is the body.
  std::optional<ThreadBlock> gpu;
  /// Of a CPU kernel: its speed depends on the order and the number of its scalar instructions.
  bool repays_scheduling = false;
};

/// The `data` of a MatrixProduct, and back.
[[nodiscard]] std::vector<int64_t> to_data(const MatrixInstruction& instruction);
[[nodiscard]] MatrixInstruction matrix_instruction_of(const Instruction& product);

/// The start of the `data` of a DotWords, a DotSquares or a TileProduct, and back.
[[nodiscard]] std::vector<int64_t> to_data(WordFactors factors);
[[nodiscard]] WordFactors word_factors_of(const Instruction& product);

/// Whether an instruction matters even though nothing uses its result. Loops and ifs aside.
[[nodiscard]] bool has_effect(Opcode opcode);
/// Whether an instruction's result is a base of addresses.
[[nodiscard]] bool is_base(Opcode opcode);
[[nodiscard]] bool has_body(Opcode opcode);

/// Takes the instructions that no effect depends on out of their blocks.
void remove_dead_code(Function& function);

/// Checks types and that every value is defined before its uses. A failure is an internal error.
void verify(const Function& function);

[[nodiscard]] std::string to_string(Type type);
/// Equal texts mean equal functions.
[[nodiscard]] std::string to_string(const Function& function);

}  // namespace frit::impl::lane
