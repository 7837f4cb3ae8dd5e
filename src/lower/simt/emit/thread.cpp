#include "lower/simt/emit/thread.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "kernel/lane_operators.hpp"
#include "lower/simt/emit/nibbles.hpp"
#include "math/scalar_ops.hpp"
#include "support/error.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::ValueId;

std::vector<bool> find_read_only(const Problem& problem) {
  std::vector<bool> is_read_only;
  for (const BufferTraits& buffer : problem.buffers) is_read_only.push_back(!buffer.is_updated);
  for (const Instruction& value : problem.kernel.values) {
    if (value.is<inst::Store>() || value.is<inst::Sort>()) {
      is_read_only[value.buffer()] = false;
    }
  }
  return is_read_only;
}

}  // namespace

Thread::Thread(const Problem& problem, int threads, const Expr& blocks)
    : problem_(problem),
      threads_(threads),
      blocks_(blocks),
      number_(indices_.bind(builder_.thread_index(), threads)),
      block_(indices_.bind(builder_.block_index(), blocks == 0 ? 1 : blocks)),
      is_read_only_(find_read_only(problem)),
      masks_faults_(problem.updates() && problem.kernel.has<inst::Check>()) {}

Lowered Thread::finish() && {
  require(shared_.peak_bytes() <= problem_.gpu.shared_bytes, Status::Unimplemented,
          "a kernel needs {} bytes of shared memory, and the target's MaxLdsSize is {}",
          shared_.peak_bytes(), problem_.gpu.shared_bytes);
  Lowered lowered{.function = std::move(builder_).finish(), .tasks = blocks_};
  lowered.function.gpu = {threads_, shared_.peak_bytes(), is_read_only_};
  lowered.arguments = indices_.arguments();
  lowered.elements = blocks_ * threads_;
  lowered.alignments.resize(problem_.buffers.size(), 1);
  for (const auto& [number, region] : buffers_) lowered.alignments[number] = region.alignment();
  return lowered;
}

Region& Thread::buffer(ValueId access) {
  const Instruction& instruction = kernel()[access];
  const DType type = instruction.type;
  const Value base = builder_.buffer(instruction.buffer(), is_packed(type) ? DType::U8 : type);
  const bool rereads = instruction.combine() || instruction.is<inst::Sort>();
  const auto memory = rereads ? lane::Memory::Changing : lane::Memory::Stable;
  const bool may_align = problem_.buffers[instruction.buffer()].may_align;
  return buffers_.try_emplace(instruction.buffer(), base, type, memory, may_align).first->second;
}

Expr Thread::digit(int64_t stride, int64_t count) {
  return indices_.name(floor_mod(floor_div(number_, stride), count), count);
}

Thread::Key Thread::key_of(ValueId id, const Point& point) const {
  Key key{id, {}};
  for (const int axis : problem_.varying[id].list()) key.second.push_back(point.coordinates[axis]);
  return key;
}

Points Thread::missing(ValueId id, std::span<const Point> points) const {
  Points found;
  std::set<Key> seen;
  for (const Point& point : points) {
    Key key = key_of(id, point);
    const auto known = values_.find(key);
    if (known != values_.end() && builder_.is_visible(known->second)) continue;
    if (seen.insert(std::move(key)).second) found.push_back(point);
  }
  return found;
}

void Thread::define(ValueId id, std::span<const Point> points, const Values& values) {
  for (size_t number = 0; number < points.size(); ++number) {
    values_.insert_or_assign(key_of(id, points[number]), values[number]);
  }
}

Values Thread::values(ValueId id, std::span<const Point> points) {
  if (const Points wanted = missing(id, points); !wanted.empty()) {
    define(id, wanted, compute(id, wanted));
  }
  Values found;
  for (const Point& point : points) found.push_back(values_.at(key_of(id, point)));
  return found;
}

Expr Thread::at(const Expr& expr, const Point& point) {
  return replace_indices(expr, [&](int slot, const Expr& extent) {
    if (slot < tile::checked_slot(0)) return point.coordinates[slot];
    return indices_.bind(values(slot - tile::checked_slot(0), {&point, 1}).front(), extent);
  });
}

Conditions Thread::at(const Conditions& conditions, const Point& point) {
  Conditions placed;
  for (const Expr& condition : conditions) placed.push_back(at(condition, point));
  return placed;
}

std::vector<Access> Thread::accesses(ValueId id, std::span<const Point> points) {
  const Instruction& access = kernel()[id];
  std::vector<Access> found;
  for (const Point& point : points) {
    const bool is_load = access.is<inst::Load>();
    found.push_back(
        {at(access.expr, point), is_load ? at(access.conditions, point) : point.conditions});
  }
  return found;
}

/// `loads` are of one buffer, and may share wide accesses.
void Thread::load(std::span<const ValueId> loads, std::span<const Point> points) {
  std::vector<Points> wanted;
  std::vector<Access> elements;
  for (const ValueId id : loads) {
    wanted.push_back(missing(id, points));
    std::ranges::move(accesses(id, wanted.back()), std::back_inserter(elements));
  }
  const Instruction& first = kernel()[loads.front()];
  Values loaded;
  if (problem_.buffers[first.buffer()].is_scalar) {
    const Value scalar = builder_.host_scalar(first.buffer(), first.type);
    const Value zero = builder_.zero(first.type);
    for (const Access& element : elements) {
      loaded.push_back(select(indices_.holds(element.conditions), scalar, zero));
    }
  } else {
    loaded = buffer(loads.front()).load(indices_, elements);
  }
  auto next = loaded.begin();
  for (size_t number = 0; number < loads.size(); ++number) {
    define(loads[number], wanted[number], {next, next + std::ssize(wanted[number])});
    next += std::ssize(wanted[number]);
  }
}

void Thread::fetch(std::span<const ValueId> roots, std::span<const Point> points) {
  std::map<int, std::vector<ValueId>> loads;
  for (const ValueId id : problem_.needed_by(roots)) {
    const Instruction& value = kernel()[id];
    if (value.is_direct_load()) loads[value.buffer()].push_back(id);
  }
  for (const auto& [number, ids] : loads) load(ids, points);
}

Values Thread::compute(ValueId id, std::span<const Point> points) {
  const Instruction& value = kernel()[id];
  if (value.is<inst::Map>()) return compute_map(id, points);
  if (value.is<inst::Dot>()) return compute_dot(id, points);
  invariant(value.inner.empty() && !value.is<inst::Store>(),
            "a stage's root is needed before the stage has run");
  for (const ValueId operand : value.operands) std::ignore = values(operand, points);
  if (value.is<inst::After>()) return values(value.operands.front(), points);
  if (value.is<inst::Load>()) {
    load({&id, 1}, points);
    return values(id, points);
  }
  Values results;
  for (const Point& point : points) {
    if (value.is<inst::Constant>()) {
      results.push_back(builder_.constant(value.as<inst::Constant>().value));
    } else if (value.is<inst::Index>()) {
      results.push_back(cast(indices_.evaluate(at(value.expr, point)), DType::I64));
    } else if (value.is<inst::Test>()) {
      results.push_back(indices_.holds(at(value.conditions, point)));
    } else {
      results.push_back(run_check(id, point));
    }
  }
  return results;
}

Values Thread::compute_map(ValueId id, std::span<const Point> points) {
  if (std::optional<Values> weights = dequantize_in_pairs(*this, id, points)) return *weights;
  const Instruction& map = kernel()[id];
  std::vector<Values> operands;
  for (const ValueId operand : map.operands) operands.push_back(values(operand, points));
  Values results;
  for (size_t number = 0; number < points.size(); ++number) {
    Values here;
    for (const Values& operand : operands) here.push_back(operand[number]);
    results.push_back(math::apply(map.as<inst::Map>().op, here, map.type, features()));
  }
  return results;
}

/// A dot that no stage has defined: each thread sums the products of its own points.
Values Thread::compute_dot(ValueId id, std::span<const Point> points) {
  const Instruction& dot = kernel()[id];
  const Space depth(kernel(), dot.inner.list());
  const Values zeros(points.size(), builder_.zero(dot.type));
  return indices_.loop(depth.size(), zeros, [&](const Expr& position, Values sums) {
    Points terms;
    for (const Point& point : points) {
      terms.push_back(depth.at(indices_, {point.coordinates}, position));
    }
    const Values left = values(dot.operands[0], terms);
    const Values right = values(dot.operands[1], terms);
    for (size_t number = 0; number < sums.size(); ++number) {
      sums[number] = select(indices_.holds(terms[number].conditions),
                            add_product(left[number], right[number], sums[number]), sums[number]);
    }
    return sums;
  });
}

Value Thread::passes(ValueId check, const Point& point) {
  const Value index = values(kernel()[check].operands.front(), {&point, 1}).front();
  return cast(index, DType::U64) < cast(indices_.evaluate(kernel()[check].expr), DType::U64);
}

Value Thread::run_check(ValueId check, const Point& point) {
  const Instruction& instruction = kernel()[check];
  const Value index = values(instruction.operands.front(), {&point, 1}).front();
  const Value in_range = passes(check, point);
  Value faulty = ~in_range & indices_.holds(at(instruction.conditions, point));
  if (masks_faults_) faulty = faulty & indices_.holds(point.conditions);
  const auto record_fault = [&] {
    // One store, so that the records of several threads cannot mix.
    const std::array record{builder_.index(instruction.as<inst::Check>().number + 1), index};
    builder_.store({builder_.fault_record(), builder_.index(0)}, builder_.vector(record));
    return Values{builder_.index(0)};
  };
  // The result comes out of the branch, so that it is never hoisted away from the check.
  return builder_.when(faulty, {select(in_range, index, 0)}, record_fault).front();
}

/// `points` hit different elements, unless the store is atomic.
void Thread::scatter(ValueId id, std::span<const Point> points) {
  const Instruction& store = kernel()[id];
  std::vector<Access> elements = accesses(id, points);
  for (size_t number = 0; number < points.size(); ++number) {
    for (const ValueId check : std::span(store.operands).subspan(1)) {
      const Value passed = kernel()[check].is<inst::Check>()
                               ? passes(check, points[number])
                               : values(check, points.subspan(number, 1)).front();
      elements[number].conditions.push_back(indices_.bind(cast(passed, DType::I32), 2) - 1);
    }
  }
  Values updates = values(store.operands.front(), points);
  if (store.as<inst::Store>().is_atomic) {
    for (size_t number = 0; number < points.size(); ++number) {
      const lane::Address to = buffer(id).address(indices_, elements[number].offset, 1);
      indices_.when(elements[number].conditions,
                    [&] { builder_.atomic(store.combine().value(), to, updates[number]); });
    }
    return;
  }
  if (store.combine()) {
    const Values old = buffer(id).load(indices_, elements);
    for (size_t number = 0; number < points.size(); ++number) {
      updates[number] = math::apply(*store.combine(), std::array{old[number], updates[number]},
                                    store.type, features());
    }
  }
  buffer(id).store(indices_, elements, updates);
}

void Thread::store(std::span<const ValueId> stores, std::span<const Point> points) {
  fetch(stores, points);
  for (const ValueId id : stores) {
    for (const ValueId operand : kernel()[id].operands) std::ignore = values(operand, points);
  }
  for (const ValueId id : stores) {
    const Instruction& store = kernel()[id];
    if (store.operands.size() > 1 || store.combine()) {
      scatter(id, points);
    } else {
      buffer(id).store(indices_, accesses(id, points), values(store.operands.front(), points));
    }
  }
}

}  // namespace frit::impl::simt
