#include "lower/simd/emit/states.hpp"

#include <algorithm>

#include "math/index_arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using lane::Values;

Values slice(const Values& values, size_t first, size_t count) {
  const auto part = std::span(values).subspan(first, count);
  return {part.begin(), part.end()};
}

}  // namespace

Values States::Entry::in(const Values& states) const {
  return slice(states, start, combiner.state_size());
}

States::States(Context& context, std::span<const tile::ValueId> roots) : roots_(roots) {
  for (const tile::ValueId root : roots) {
    const tile::Instruction& reduce = context.kernel[root];
    combiners_.emplace_back(
        context.builder, reduce.reduction(),
        reduce.is<inst::Dot>() ? reduce.type : context.kernel[reduce.operands.front()].type,
        math::index_type(reduce.expr), context.features);
    size_ += combiners_.back().state_size();
  }
}

bool States::drift() const {
  return std::ranges::any_of(combiners_, &math::Combiner::drifts);
}

int States::copies_in(const Values& states) const {
  return static_cast<int>(states.size() / size_);
}

std::vector<States::Entry> States::entries(int copies) const {
  std::vector<Entry> all;
  size_t start = 0;
  for (int copy = 0; copy < copies; ++copy) {
    for (size_t position = 0; position < roots_.size(); ++position) {
      all.push_back({combiners_[position], roots_[position], copy, start});
      start += combiners_[position].state_size();
    }
  }
  return all;
}

Values States::map(int copies, const std::function<Values(const Entry&)>& step) const {
  Values all;
  for (const Entry& entry : entries(copies)) {
    std::ranges::copy(step(entry), std::back_inserter(all));
  }
  return all;
}

Values States::identity(int lanes, int copies) const {
  Values all = map(copies, [](const Entry& entry) { return entry.combiner.identity(); });
  for (lane::Value& part : all) part = part.builder->splat(part, lanes);
  return all;
}

Values States::merge(const Values& a, const Values& b) const {
  return map(copies_in(a),
             [&](const Entry& entry) { return entry.combiner.merge(entry.in(a), entry.in(b)); });
}

Values States::widen(const Values& states) const {
  return map(copies_in(states),
             [&](const Entry& entry) { return entry.combiner.widen(entry.in(states)); });
}

Values States::fold_copies(Values states) const {
  while (states.size() > size_) {
    const size_t half = copies_in(states) / 2 * size_;
    Values folded = merge(slice(states, 0, half), slice(states, half, half));
    std::ranges::copy(std::span(states).subspan(2 * half), std::back_inserter(folded));
    states = std::move(folded);
  }
  return states;
}

}  // namespace frit::impl::simd
