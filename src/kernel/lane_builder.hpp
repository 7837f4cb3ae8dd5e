#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernel/lane.hpp"

namespace frit::impl::lane {

class Builder;

/// A value of the function that `builder` is building.
struct Value {
  Builder* builder = nullptr;
  ValueId id = 0;

  [[nodiscard]] Type type() const;
  [[nodiscard]] DType element() const { return type().element; }
  [[nodiscard]] int lanes() const { return type().lanes; }
  /// The value of every lane, if it is a constant.
  [[nodiscard]] std::optional<Scalar> as_constant() const;
};

using Values = std::vector<Value>;

struct Address {
  Value base;
  Value offset;
};

/// Whether memory can change between a load and the end of the block that defines its base.
/// A load from stable memory is shared and hoisted like arithmetic.
enum class Memory : uint8_t { Stable, Changing };

struct LoopRange {
  Value begin;
  Value end;
  int64_t step = 1;
  /// The loads inside are only valid if the loop runs, so none is hoisted out of it.
  bool guards_loads = false;
};

/// Builds a lane function. Pure instructions are folded, shared, and hoisted out of every loop that
/// they do not depend on. An op on scalars and vectors applies the scalars to every lane.
class Builder {
 public:
  Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Drops dead instructions and gives the function.
  [[nodiscard]] Function finish() &&;

  Value constant(Scalar value);
  Value index(int64_t value);  ///< An i64 constant.
  Value boolean(bool value);
  Value zero(DType type);  ///< No bit is set.
  Value size(int position);
  Value first_task();
  Value end_task();

  Value buffer(int position, DType element);
  /// Defined in the current block, so that no load from it leaves that block.
  Value scratch(Value byte_offset, DType element);
  Value table(DType element, std::vector<int64_t> bits);
  Value fault_record();

  /// A native op other than a cast or a bitcast.
  Value map(Op op, std::span<const Value> operands);
  Value map(Op op, std::initializer_list<Value> operands);
  Value cast(Value value, DType element);
  Value bitcast(Value value, DType element);
  Value extremum(Op op, Value a, Value b);
  Value estimate(Estimated function, Value value);
  Value multiply_high(Value a, Value b);  ///< Of scalars.
  /// `sum` has the most lanes.
  Value dot_words(WordFactors factors, Value sum, Value a, Value b);
  Value dot_squares(WordFactors factors, Value sums, Value rows, Value columns);

  Value splat(Value value, int lanes);
  Value lane_ids(Type type);
  Value shuffle(Value a, Value b, std::vector<int64_t> lanes);
  /// Of 32-bit lanes. The table has eight on a CPU with FMA, or is a whole vector on one that
  /// `has_lookup`.
  Value lookup(Value table, Value indices);
  /// Of f32 or f64, in vectors of the target's `scaled_vector_bytes`.
  Value scale(Value x, Value whole);
  Value any(Value condition);
  /// One scalar stands for itself, here and in the next two.
  Value vector(std::span<const Value> scalars);
  Value element(Value vector, int lane);
  Value repack(Value value, DType element);

  /// Loads `lanes` elements of the base's type.
  Value load(Address address, int lanes, Memory memory, std::optional<Value> mask = {});
  void store(Address address, Value value, std::optional<Value> mask = {});
  void stream_store(Address address, Value value);
  Value is_aligned(Address address, int64_t bytes);
  void prefetch(Address address);

  // See FRIT_LANE_TILE_OPCODES.
  void shape_tiles(std::vector<int64_t> rows_and_columns);
  void clear_tile(int tile);
  /// A LoadTile, a StreamTile or a StoreTile.
  void move_tile(Opcode opcode, int tile, Address first, int64_t pitch);
  void tile_product(WordFactors factors, int sum, int a, int b);

  // For GPU kernels. See FRIT_LANE_GPU_OPCODES.
  Value thread_index();
  Value block_index();
  Value host_scalar(int position, DType element);
  Value shared(int64_t first_byte, int64_t bytes, DType element);
  void barrier();
  Value exchange(Value value, int lane_mask);
  Value map_pairs(Op op, DType halves, Value a, Value b);
  void atomic(Op op, Address address, Value value);
  void copy_async(Address to, Address from, int bytes, Value condition);
  void commit_copies();
  void await_copies(int pending_groups);
  Value load_matrices(Address row, int count, bool transposes);
  Value matrix_product(const MatrixInstruction& instruction, Value sum, Value a, Value b);

  /// Runs `body` for each counter value. It maps the carried values to their next values, and the
  /// last of these are the result.
  using LoopBody = std::function<Values(Value counter, const Values& carried)>;
  Values loop(const LoopRange& range, const Values& initial, const LoopBody& body);
  /// The results of `body` if the scalar `condition` holds, else `otherwise`. Nothing is hoisted
  /// out of `body`.
  Values when(Value condition, const Values& otherwise, const std::function<Values()>& body);

  // The same two, where nothing is carried.
  void repeat(const LoopRange& range, const std::function<void(Value counter)>& body);
  void only_if(Value condition, const std::function<void()>& body);

  /// Gives `build(0)` to `build(count - 1)` with their instructions taking turns, so that the
  /// processor has several dependency chains in flight.
  Values interleaved(int count, const std::function<Value(int)>& build);

  [[nodiscard]] const Instruction& operator[](Value value) const;
  /// How many loops and conditions enclose the definition of `value`.
  [[nodiscard]] int depth(Value value) const;
  /// Whether the block that defines `value` is still open.
  [[nodiscard]] bool is_visible(Value value) const;

 private:
  struct Scope {
    BlockId block = 0;
    int pure_floor = 0;  ///< The outermost depth that arithmetic may be hoisted to.
    int load_floor = 0;
  };
  struct Placement {
    BlockId block = 0;
    int depth = 0;
  };

  Value define(Instruction instruction, int depth);
  Value append(Instruction instruction, int depth);
  Value append(Instruction instruction);
  Value intern(Instruction instruction, int floor);
  Value pure(Instruction instruction);
  Value map_to(Op op, std::span<const Value> operands, DType chosen);
  BlockId open_block(int pure_floor, int load_floor);
  Values close_block(Instruction owner, const Values& like, const Values& yields);
  [[nodiscard]] int current_depth() const { return static_cast<int>(scopes_.size()) - 1; }

  Function function_;
  std::vector<Placement> placements_;  ///< By value.
  std::vector<Scope> scopes_;
  std::unordered_multimap<uint64_t, ValueId> ids_by_hash_;
};

}  // namespace frit::impl::lane
