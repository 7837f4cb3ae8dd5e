#include "lower/simt/emit/memory.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"
#include "support/arithmetic.hpp"
#include "target/target.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;

/// The accesses that differ only in the constant of their offset, by that constant.
using Neighbours = std::map<int64_t, std::vector<size_t>>;

/// The longest aligned run that starts at `first`.
int run_length(const Neighbours& neighbours, int64_t first, int alignment) {
  int present = 1;
  while (present < alignment && neighbours.contains(first + present)) ++present;
  return alignment_of(first, static_cast<int>(std::bit_floor(static_cast<unsigned>(present))));
}

/// The elements of a packed `type` in `bytes`, the first of which is at `position` in its byte.
Values unpack(Value bytes, DType type, Value position, int count) {
  lane::Builder& builder = *bytes.builder;
  const Value units = builder.repack(bytes, bytes.lanes() >= 4 ? DType::U32 : DType::U8);
  const int per_unit = bit_width(units.element()) / bit_width(type);
  Values elements;
  for (int element = 0; element < count; ++element) {
    const Value unit = builder.element(units, element / per_unit);
    elements.push_back(extract_packed(unit, position + element, type));
  }
  return elements;
}

}  // namespace

std::vector<Run> Region::runs(std::span<const Access> accesses) const {
  const int most_bits = may_align_ ? 8 * kGpuAccessBytes : 8;
  const int max_count = std::max(1, most_bits / bit_width(type_));
  std::map<std::pair<Conditions, Expr>, Neighbours> groups;
  for (size_t number = 0; number < accesses.size(); ++number) {
    const auto& [offset, conditions] = accesses[number];
    if (std::optional<Conditions> open = canonical(conditions)) {
      const int64_t constant = offset.constant_term();
      groups[{std::move(*open), offset - constant}][constant].push_back(number);
    }
  }
  std::vector<Run> runs;
  for (const auto& [key, neighbours] : groups) {
    const auto& [conditions, varying] = key;
    const int alignment = alignment_of(varying, max_count);
    for (auto next = neighbours.begin(); next != neighbours.end();) {
      Run& run = runs.emplace_back(Run{{varying + next->first, conditions}});
      for (int left = run_length(neighbours, next->first, alignment); left > 0; --left) {
        run.members.push_back((next++)->second);
      }
    }
  }
  return runs;
}

lane::Address Region::address(Indices& indices, const Expr& offset, int count) {
  if (count > 1) alignment_ = std::max(alignment_, static_cast<int>(byte_size(type_, count)));
  const int per_unit = bit_width(base_.element()) / bit_width(type_);
  return {base_, indices.evaluate(floor_div(offset, per_unit))};
}

Values Region::load_run(Indices& indices, const Run& run) {
  lane::Builder& builder = *base_.builder;
  const lane::Address from = address(indices, run.first.offset, run.count());
  const auto lanes = static_cast<int>(byte_size(type_, run.count()) / byte_size(base_.element()));
  const Value zeros = builder.splat(builder.zero(base_.element()), lanes);
  const auto load = [&] { return Values{builder.load(from, lanes, memory_)}; };
  const Value loaded = builder.when(indices.holds(run.first.conditions), {zeros}, load).front();
  if (is_packed(type_)) {
    const Expr position = floor_mod(run.first.offset, 8 / bit_width(type_));
    return unpack(loaded, type_, indices.evaluate(position), run.count());
  }
  Values elements;
  for (int lane = 0; lane < lanes; ++lane) elements.push_back(builder.element(loaded, lane));
  return elements;
}

Values Region::load(Indices& indices, std::span<const Access> accesses) {
  Values values(accesses.size(), base_.builder->zero(lane_type(type_)));
  for (const Run& run : runs(accesses)) {
    const Values elements = load_run(indices, run);
    for (int element = 0; element < run.count(); ++element) {
      for (const size_t member : run.members[element]) values[member] = elements[element];
    }
  }
  return values;
}

void Region::store(Indices& indices, std::span<const Access> accesses, const Values& values) {
  lane::Builder& builder = *base_.builder;
  for (const Run& run : runs(accesses)) {
    Values elements;
    for (const std::vector<size_t>& members : run.members) {
      elements.push_back(values[members.back()]);
    }
    const lane::Address to = address(indices, run.first.offset, run.count());
    const Value vector = builder.vector(elements);
    indices.when(run.first.conditions, [&] { builder.store(to, vector); });
  }
}

Region SharedMemory::allocate(DType type, int64_t count) {
  const int64_t bytes = byte_size(type, count);
  const lane::Value base = builder_.shared(used_bytes_, bytes, type);
  used_bytes_ += round_up(bytes, kGpuAccessBytes);
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return {base, type, lane::Memory::Changing, /*may_align=*/true};
}

void SharedMemory::recycle() {
  if (used_bytes_ > 0) builder_.barrier();
  used_bytes_ = 0;
}

}  // namespace frit::impl::simt
