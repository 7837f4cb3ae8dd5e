// The lane level of the kernel IR: structured SSA over scalars and explicit vectors, close enough
// to the machine that code generation has no decisions left.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

// Memory is addressed by a base (Buffer, Scratch, Table or FaultRecord) and an integer offset in
// elements of the accessed type. A scalar offset is that of the first lane; a vector gives every
// lane its own. An optional last operand masks lanes off: they touch no memory and load as zero.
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
  ROW(DotPairs,    "dot_pairs")    /* (sum, a, b): adds the products of i16 or bf16 halves */      \
  ROW(Splat,       "splat")                                                                        \
  ROW(LaneIds,     "lane_ids")     /* 0, 1, 2, ... */                                              \
  ROW(Shuffle,     "shuffle")      /* (a, b); data: lanes of a followed by b. One gives a scalar */\
  ROW(Any,         "any")          /* whether any lane is true */                                  \
  ROW(Load,        "load")         /* (base, offset, mask?) */                                     \
  ROW(Store,       "store")        /* (base, offset, value, mask?) */                              \
  ROW(StreamStore, "stream_store") /* (base, offset, value): aligned to its size, past the cache */\
  ROW(IsAligned,   "is_aligned")   /* (base, offset); immediate: to how many bytes */              \
  ROW(Prefetch,    "prefetch")     /* (base, offset), which may lie anywhere; immediate: a Cache */\
  ROW(Loop,        "loop")         /* (begin, end, step, initial values...) */                     \
  ROW(If,          "if")           /* (condition, the results if it is false...) */                \
  ROW(Argument,    "argument")     /* of a loop's block: the counter, then the carried values */   \
  ROW(Result,      "result")       /* (loop or if); immediate: which of its results */
// clang-format on

enum class Opcode : uint8_t {
#define FRIT_ROW(id, text) id,
  FRIT_LANE_OPCODES(FRIT_ROW)
#undef FRIT_ROW
};

enum class Cache : uint8_t { First = 1, Second = 2 };

/// Native ops behave as machine instructions do, and `math` adds what the graph promises:
///  - integer div and rem need a divisor that is not 0, and no overflow; floats have no rem;
///  - a shift count lies within the width;
///  - a float that is cast to an integer type too small for it gives an arbitrary value;
///  - float min and max give their first operand if the two are equal or either is NaN;
///  - narrow floats are only moved, selected and bitcast, and f16 is cast to and from f32 where
///    the target can.
struct Instruction {
  Opcode opcode = Opcode::Constant;
  Op op = Op::Add;  ///< Of a Map.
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

/// A kernel. One call performs the tasks in [first_task, end_task).
struct Function {
  std::vector<Instruction> values;
  std::vector<Block> blocks;  ///< The first is the body.
};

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
