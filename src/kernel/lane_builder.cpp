#include "kernel/lane_builder.hpp"

#include <algorithm>

#include "kernel/lane_fold.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace frit::impl::lane {
namespace {

constexpr Type kIndex{DType::I64, 1};

uint64_t hash_instruction(const Instruction& instruction) {
  uint64_t hash = hash_combine(static_cast<uint64_t>(instruction.opcode), instruction.immediate);
  hash = hash_combine(hash, static_cast<uint64_t>(instruction.op));
  for (const ValueId operand : instruction.operands) hash = hash_combine(hash, operand);
  return hash;
}

void append_ids(std::vector<ValueId>& ids, const Values& values) {
  for (const Value value : values) ids.push_back(value.id);
}

/// `yields`, each with as many lanes as its counterpart in `like`.
Values widened_like(const Values& like, Values yields) {
  invariant(yields.size() == like.size(), "a block yields the wrong number of values");
  for (size_t position = 0; position < yields.size(); ++position) {
    yields[position] = like[position].builder->splat(yields[position], like[position].lanes());
  }
  return yields;
}

/// The truth of a mask that is absent or constant.
std::optional<bool> known_mask(std::optional<Value> mask) {
  if (!mask) return true;
  const auto constant = mask->as_constant();
  return constant ? std::optional(constant->bits() != 0) : std::nullopt;
}

/// The vector whose lanes are `scalars`, if they were taken from one.
std::optional<Value> reassembled(std::span<const Value> scalars) {
  Builder& builder = *scalars.front().builder;
  if (builder[scalars.front()].opcode != Opcode::Shuffle) return std::nullopt;
  const Value whole{&builder, builder[scalars.front()].operands.front()};
  if (whole.lanes() != std::ssize(scalars)) return std::nullopt;
  for (int lane = 0; lane < whole.lanes(); ++lane) {
    const Instruction& part = builder[scalars[lane]];
    if (part.opcode != Opcode::Shuffle || part.operands[0] != whole.id || part.data[0] != lane) {
      return std::nullopt;
    }
  }
  return whole;
}

}  // namespace

Type Value::type() const {
  return (*builder)[*this].type;
}

std::optional<Scalar> Value::as_constant() const {
  const Instruction& instruction = (*builder)[*this];
  if (instruction.opcode == Opcode::Splat) {
    return Value{builder, instruction.operands[0]}.as_constant();
  }
  if (instruction.opcode != Opcode::Constant) return std::nullopt;
  return Scalar::from_bits(instruction.type.element, instruction.immediate);
}

Builder::Builder() : scopes_(1) {
  function_.blocks.emplace_back();
}

Function Builder::finish() && {
  remove_dead_code(function_);
  return std::move(function_);
}

const Instruction& Builder::operator[](Value value) const {
  return function_.values[value.id];
}

int Builder::depth(Value value) const {
  return placements_[value.id].depth;
}

bool Builder::is_visible(Value value) const {
  const auto [block, depth] = placements_[value.id];
  return depth <= current_depth() && scopes_[depth].block == block;
}

Value Builder::define(Instruction instruction, int depth) {
  function_.values.push_back(std::move(instruction));
  placements_.push_back({scopes_[depth].block, depth});
  return {this, static_cast<ValueId>(function_.values.size() - 1)};
}

Value Builder::append(Instruction instruction, int depth) {
  const Value value = define(std::move(instruction), depth);
  function_.blocks[scopes_[depth].block].instructions.push_back(value.id);
  return value;
}

Value Builder::append(Instruction instruction) {
  return append(std::move(instruction), current_depth());
}

Value Builder::intern(Instruction instruction, int floor) {
  const uint64_t hash = hash_instruction(instruction);
  for (auto [entry, end] = ids_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Value found{this, entry->second};
    if (is_visible(found) && function_.values[found.id] == instruction) return found;
  }
  int depth = floor;
  for (const ValueId operand : instruction.operands) {
    depth = std::max(depth, placements_[operand].depth);
  }
  invariant(depth <= current_depth(), "a value is used outside its block");
  const Value value = append(std::move(instruction), depth);
  ids_by_hash_.emplace(hash, value.id);
  return value;
}

Value Builder::pure(Instruction instruction) {
  const int floor = instruction.operands.empty() ? 0 : scopes_.back().pure_floor;
  return intern(std::move(instruction), floor);
}

Value Builder::constant(Scalar value) {
  return pure({.opcode = Opcode::Constant,
               .type = {value.type()},
               .immediate = static_cast<int64_t>(value.bits())});
}

Value Builder::index(int64_t value) {
  return constant(Scalar::from_int(DType::I64, value));
}

Value Builder::boolean(bool value) {
  return constant(Scalar::from_bits(DType::Bool, value ? 1 : 0));
}

Value Builder::zero(DType type) {
  return constant(Scalar::from_bits(type, 0));
}

Value Builder::size(int position) {
  return pure({.opcode = Opcode::Size, .type = kIndex, .immediate = position});
}

Value Builder::first_task() {
  return pure({.opcode = Opcode::FirstTask, .type = kIndex});
}

Value Builder::end_task() {
  return pure({.opcode = Opcode::EndTask, .type = kIndex});
}

Value Builder::buffer(int position, DType element) {
  return pure({.opcode = Opcode::Buffer, .type = {element}, .immediate = position});
}

Value Builder::scratch(Value byte_offset, DType element) {
  return append({.opcode = Opcode::Scratch, .type = {element}, .operands = {byte_offset.id}});
}

Value Builder::table(DType element, std::vector<int64_t> bits) {
  return pure({.opcode = Opcode::Table, .type = {element}, .data = std::move(bits)});
}

Value Builder::fault_record() {
  return pure({.opcode = Opcode::FaultRecord, .type = kIndex});
}

Value Builder::map(Op op, std::span<const Value> operands) {
  return map_to(op, operands, DType::Bool);
}

Value Builder::map(Op op, std::initializer_list<Value> operands) {
  return map(op, std::span(operands.begin(), operands.size()));
}

Value Builder::cast(Value value, DType element) {
  return map_to(Op::Cast, {&value, 1}, element);
}

Value Builder::bitcast(Value value, DType element) {
  return map_to(Op::Bitcast, {&value, 1}, element);
}

Value Builder::map_to(Op op, std::span<const Value> operands, DType chosen) {
  // Work that is the same in every lane is done once, on scalars.
  int lanes = 1;
  bool uniform = true;
  Values narrowed;
  std::vector<DType> types;
  for (const Value operand : operands) {
    const Instruction& definition = (*this)[operand];
    lanes = std::max(lanes, definition.type.lanes);
    narrowed.push_back(definition.opcode == Opcode::Splat ? Value{this, definition.operands[0]}
                                                          : operand);
    uniform &= narrowed.back().lanes() == 1;
    types.push_back(definition.type.element);
  }
  if (const auto problem = type_error(op, types, chosen)) {
    internal_error(fmt::format("lane op {} of {}: {}", op, join(types), *problem));
  }
  const DType element = result_type(op, types, chosen);
  if (const auto folded = fold(op, narrowed, element)) return splat(*folded, lanes);

  Instruction instruction{.opcode = Opcode::Map, .op = op, .type = {element, uniform ? 1 : lanes}};
  for (const Value operand : narrowed) {
    instruction.operands.push_back(splat(operand, instruction.type.lanes).id);
  }
  return splat(pure(std::move(instruction)), lanes);
}

Value Builder::extremum(Op op, Value a, Value b) {
  const int lanes = std::max(a.lanes(), b.lanes());
  return pure({.opcode = Opcode::Extremum,
               .op = op,
               .type = {a.element(), lanes},
               .operands = {splat(a, lanes).id, splat(b, lanes).id}});
}

Value Builder::estimate(Estimated function, Value value) {
  return pure({.opcode = Opcode::Estimate,
               .type = value.type(),
               .operands = {value.id},
               .immediate = static_cast<int64_t>(function)});
}

Value Builder::multiply_high(Value a, Value b) {
  return pure({.opcode = Opcode::MultiplyHigh, .type = a.type(), .operands = {a.id, b.id}});
}

Value Builder::dot_words(WordFactors factors, Value sum, Value a, Value b) {
  return pure({.opcode = Opcode::DotWords,
               .type = sum.type(),
               .operands = {sum.id, splat(a, sum.lanes()).id, splat(b, sum.lanes()).id},
               .data = to_data(factors)});
}

Value Builder::dot_squares(WordFactors factors, Value sums, Value rows, Value columns) {
  return pure({.opcode = Opcode::DotSquares,
               .type = sums.type(),
               .operands = {sums.id, rows.id, columns.id},
               .data = to_data(factors)});
}

Value Builder::splat(Value value, int lanes) {
  if (value.lanes() == lanes) return value;
  invariant(value.lanes() == 1, "vectors of different lengths meet");
  return pure({.opcode = Opcode::Splat, .type = {value.element(), lanes}, .operands = {value.id}});
}

Value Builder::lane_ids(Type type) {
  if (type.lanes == 1) return constant(Scalar::from_int(type.element, 0));
  return pure({.opcode = Opcode::LaneIds, .type = type});
}

Value Builder::shuffle(Value a, Value b, std::vector<int64_t> lanes) {
  const Type type{a.element(), static_cast<int>(lanes.size())};
  return pure({.opcode = Opcode::Shuffle,
               .type = type,
               .operands = {a.id, b.id},
               .data = std::move(lanes)});
}

Value Builder::lookup(Value table, Value indices) {
  return pure({.opcode = Opcode::Lookup,
               .type = {table.element(), indices.lanes()},
               .operands = {table.id, indices.id}});
}

Value Builder::scale(Value x, Value whole) {
  return pure({.opcode = Opcode::Scale, .type = x.type(), .operands = {x.id, whole.id}});
}

Value Builder::any(Value condition) {
  if (condition.lanes() == 1) return condition;
  const Instruction& definition = (*this)[condition];
  if (definition.opcode == Opcode::Splat) return {this, definition.operands[0]};
  return pure({.opcode = Opcode::Any, .type = {DType::Bool}, .operands = {condition.id}});
}

Value Builder::vector(std::span<const Value> scalars) {
  if (scalars.size() == 1) return scalars.front();
  if (const std::optional<Value> whole = reassembled(scalars)) return *whole;
  Instruction instruction{.opcode = Opcode::Vector,
                          .type = {scalars.front().element(), static_cast<int>(scalars.size())}};
  for (const Value scalar : scalars) instruction.operands.push_back(scalar.id);
  return pure(std::move(instruction));
}

Value Builder::element(Value vector, int lane) {
  if (vector.lanes() == 1) return vector;
  const Instruction& definition = (*this)[vector];
  if (definition.opcode == Opcode::Splat) return {this, definition.operands[0]};
  if (definition.opcode == Opcode::Vector) return {this, definition.operands[lane]};
  return shuffle(vector, vector, {lane});
}

Value Builder::repack(Value value, DType element) {
  if (value.element() == element) return value;
  const int lanes = value.lanes() * bit_width(value.element()) / bit_width(element);
  return pure({.opcode = Opcode::Repack, .type = {element, lanes}, .operands = {value.id}});
}

Value Builder::load(Address address, int lanes, Memory memory, std::optional<Value> mask) {
  const Type type{address.base.element(), lanes};
  const std::optional<bool> enabled = known_mask(mask);
  if (enabled == false) return splat(zero(type.element), lanes);
  Instruction instruction{
      .opcode = Opcode::Load, .type = type, .operands = {address.base.id, address.offset.id}};
  if (mask && !enabled) instruction.operands.push_back(splat(*mask, lanes).id);
  if (memory == Memory::Changing) return append(std::move(instruction));
  return intern(std::move(instruction), scopes_.back().load_floor);
}

void Builder::store(Address address, Value value, std::optional<Value> mask) {
  const std::optional<bool> enabled = known_mask(mask);
  if (enabled == false) return;
  Instruction instruction{.opcode = Opcode::Store,
                          .operands = {address.base.id, address.offset.id, value.id}};
  if (mask && !enabled) instruction.operands.push_back(splat(*mask, value.lanes()).id);
  append(std::move(instruction));
}

void Builder::stream_store(Address address, Value value) {
  append(
      {.opcode = Opcode::StreamStore, .operands = {address.base.id, address.offset.id, value.id}});
}

Value Builder::is_aligned(Address address, int64_t bytes) {
  return pure({.opcode = Opcode::IsAligned,
               .type = {DType::Bool},
               .operands = {address.base.id, address.offset.id},
               .immediate = bytes});
}

void Builder::prefetch(Address address) {
  append({.opcode = Opcode::Prefetch, .operands = {address.base.id, address.offset.id}});
}

void Builder::shape_tiles(std::vector<int64_t> rows_and_columns) {
  append({.opcode = Opcode::ShapeTiles, .data = std::move(rows_and_columns)});
}

void Builder::clear_tile(int tile) {
  append({.opcode = Opcode::ClearTile, .immediate = tile});
}

void Builder::move_tile(Opcode opcode, int tile, Address first, int64_t pitch) {
  append({.opcode = opcode,
          .operands = {first.base.id, first.offset.id, index(pitch).id},
          .immediate = tile});
}

void Builder::tile_product(WordFactors factors, int sum, int a, int b) {
  std::vector<int64_t> data = to_data(factors);
  data.push_back(a);
  data.push_back(b);
  append({.opcode = Opcode::TileProduct, .immediate = sum, .data = std::move(data)});
}

Value Builder::thread_index() {
  return pure({.opcode = Opcode::ThreadIndex, .type = {DType::I32}});
}

Value Builder::block_index() {
  return pure({.opcode = Opcode::BlockIndex, .type = {DType::I32}});
}

Value Builder::host_scalar(int position, DType element) {
  return pure({.opcode = Opcode::HostScalar, .type = {element}, .immediate = position});
}

Value Builder::shared(int64_t first_byte, int64_t bytes, DType element) {
  return pure({.opcode = Opcode::Shared, .type = {element}, .data = {first_byte, bytes}});
}

void Builder::barrier() {
  append({.opcode = Opcode::Barrier});
}

Value Builder::exchange(Value value, int lane_mask) {
  if (value.as_constant()) return value;
  return append({.opcode = Opcode::Exchange,
                 .type = value.type(),
                 .operands = {value.id},
                 .immediate = lane_mask});
}

Value Builder::map_pairs(Op op, DType halves, Value a, Value b) {
  return pure({.opcode = Opcode::MapPairs,
               .op = op,
               .type = a.type(),
               .operands = {a.id, b.id},
               .immediate = static_cast<int64_t>(halves)});
}

void Builder::atomic(Op op, Address address, Value value) {
  append({.opcode = Opcode::Atomic,
          .op = op,
          .operands = {address.base.id, address.offset.id, value.id}});
}

void Builder::copy_async(Address to, Address from, int bytes, Value condition) {
  append({.opcode = Opcode::CopyAsync,
          .operands = {to.base.id, to.offset.id, from.base.id, from.offset.id, condition.id},
          .immediate = bytes});
}

void Builder::commit_copies() {
  append({.opcode = Opcode::CommitCopies});
}

void Builder::await_copies(int pending_groups) {
  append({.opcode = Opcode::AwaitCopies, .immediate = pending_groups});
}

Value Builder::load_matrices(Address row, int count, bool transposes) {
  return append({.opcode = Opcode::LoadMatrices,
                 .type = {DType::U32, count},
                 .operands = {row.base.id, row.offset.id},
                 .immediate = transposes ? 1 : 0});
}

Value Builder::matrix_product(const MatrixInstruction& instruction, Value sum, Value a, Value b) {
  return append({.opcode = Opcode::MatrixProduct,
                 .type = sum.type(),
                 .operands = {sum.id, a.id, b.id},
                 .data = to_data(instruction)});
}

BlockId Builder::open_block(int pure_floor, int load_floor) {
  const auto block = static_cast<BlockId>(function_.blocks.size());
  function_.blocks.emplace_back();
  scopes_.push_back({block, pure_floor, load_floor});
  return block;
}

Values Builder::close_block(Instruction owner, const Values& like, const Values& yields) {
  owner.body = scopes_.back().block;
  const Values widened = widened_like(like, yields);
  append_ids(function_.blocks[owner.body].yields, widened);
  scopes_.pop_back();
  append_ids(owner.operands, like);
  const Value region = append(std::move(owner));
  Values results;
  for (const Value model : like) {
    results.push_back(append({.opcode = Opcode::Result,
                              .type = model.type(),
                              .operands = {region.id},
                              .immediate = std::ssize(results)}));
  }
  return results;
}

Values Builder::loop(const LoopRange& range, const Values& initial, const LoopBody& body) {
  const auto begin = range.begin.as_constant();
  const auto end = range.end.as_constant();
  if (begin && end && end->to_int() - begin->to_int() <= range.step) {
    return end->to_int() > begin->to_int() ? widened_like(initial, body(range.begin, initial))
                                           : initial;
  }
  const Scope outer = scopes_.back();
  const Value step = constant(Scalar::from_int(range.begin.element(), range.step));
  const BlockId block =
      open_block(outer.pure_floor, range.guards_loads ? current_depth() + 1 : outer.load_floor);
  const auto add_argument = [&](Type type) {
    const Value argument = define({.opcode = Opcode::Argument, .type = type}, current_depth());
    function_.blocks[block].arguments.push_back(argument.id);
    return argument;
  };
  const Value counter = add_argument(range.begin.type());
  Values carried;
  for (const Value value : initial) carried.push_back(add_argument(value.type()));
  const Values yields = body(counter, carried);
  return close_block({.opcode = Opcode::Loop, .operands = {range.begin.id, range.end.id, step.id}},
                     initial, yields);
}

Values Builder::when(Value condition, const Values& otherwise,
                     const std::function<Values()>& body) {
  if (const auto known = known_mask(condition)) {
    return *known ? widened_like(otherwise, body()) : otherwise;
  }
  const int inside = current_depth() + 1;
  open_block(inside, inside);
  const Values yields = body();
  return close_block({.opcode = Opcode::If, .operands = {condition.id}}, otherwise, yields);
}

void Builder::repeat(const LoopRange& range, const std::function<void(Value)>& body) {
  loop(range, {}, [&](Value counter, const Values& /*carried*/) {
    body(counter);
    return Values{};
  });
}

void Builder::only_if(Value condition, const std::function<void()>& body) {
  when(condition, {}, [&] {
    body();
    return Values{};
  });
}

Values Builder::interleaved(int count, const std::function<Value(int)>& build) {
  const BlockId block = scopes_.back().block;
  const auto length = [&] { return function_.blocks[block].instructions.size(); };
  const size_t start = length();
  const size_t blocks_before = function_.blocks.size();

  // An instruction's turn is its place in its own chain, but never before an operand's turn.
  std::unordered_map<ValueId, size_t> turns;
  bool reorderable = true;
  Values results;
  for (int chain = 0; chain < count; ++chain) {
    const size_t chain_start = length();
    results.push_back(build(chain));
    for (size_t position = chain_start; position < length(); ++position) {
      const ValueId id = function_.blocks[block].instructions[position];
      size_t turn = position - chain_start;
      for (const ValueId operand : function_.values[id].operands) {
        if (const auto found = turns.find(operand); found != turns.end()) {
          turn = std::max(turn, found->second);
        }
      }
      turns[id] = turn;
      reorderable &= !has_effect(function_.values[id].opcode);
    }
  }
  if (reorderable && function_.blocks.size() == blocks_before) {
    const auto built = std::span(function_.blocks[block].instructions).subspan(start);
    std::ranges::stable_sort(built, {}, [&](ValueId id) { return turns[id]; });
  }
  return results;
}

}  // namespace frit::impl::lane
