#include "onnx/loops.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

constexpr int64_t kMostWrittenOut = 256;

bool is_always_true(const Use& use, Value flag) {
  return use.is_known(flag) && use.truth_of(flag) == 1;
}

/// The entries of `stacks`, which have one shape, in the order in which they were appended.
Value interleaved(std::span<const Value> stacks) {
  if (stacks.size() == 1) return stacks.front();
  Values parts;
  for (const Value& stack : stacks) parts.push_back(unsqueeze(stack, {1}));
  const Value all = concat(parts, 1);
  Shape shape = all.shape();
  shape[1] = shape[0] * shape[1];
  shape.erase(shape.begin());
  return reshape(all, shape);
}

/// Starts with the simplest form of loop, and tries again whenever the body needs more.
class LoopImporter {
 public:
  LoopImporter(Use& use, const std::optional<Expr>& count, const LoopState& first,
               const Iteration& iteration)
      : use_(use),
        count_(count),
        first_(first),
        iteration_(iteration),
        start_(use.graph().mark()),
        is_conditional_(!count || !is_always_true(use, first.goes_on)),
        plans_(first.carried.size()) {}

  LoopState run() {
    while (true) {
      try {
        if (std::optional<LoopState> last = attempt()) return *std::move(last);
      } catch (const ReadsHidden& read) {
        const auto plan = std::ranges::find(
            plans_, read.hidden, [](const Plan& each) { return static_cast<const void*>(&each); });
        if (plan == plans_.end()) throw;
        *plan = {Plan::Form::AsGiven};
      }
      use_.roll_back(start_);
    }
  }

 private:
  /// How one datum is carried.
  struct Plan {
    enum class Form : uint8_t { Hidden, AsGiven, Stacked };

    Form form = Form::Hidden;           ///< Of a sequence.
    std::optional<TensorType> element;  ///< Of one that is stacked, and starts empty.
    std::map<size_t, Axes> varying;     ///< By tensor of the datum.
    /// Of a hidden sequence that needs `Sequence::joined`: its type, while it has no rows.
    std::optional<TensorType> joined;
  };

  [[nodiscard]] bool is_hidden(size_t position) const {
    return std::holds_alternative<Sequence>(first_.carried[position]) &&
           plans_[position].form == Plan::Form::Hidden;
  }

  [[nodiscard]] Datum initial(size_t position) const {
    const Plan& plan = plans_[position];
    const auto* sequence = std::get_if<Sequence>(&first_.carried[position]);
    if (sequence == nullptr || plan.form == Plan::Form::AsGiven) return first_.carried[position];
    if (plan.form == Plan::Form::Hidden) return Sequence{.hidden = &plan};
    return Sequence{.stack = stack_of(use_.graph(), *sequence, plan.element)};
  }

  /// Nothing if it has changed a plan.
  std::optional<LoopState> attempt() {
    Data initials;
    for (size_t position = 0; position < plans_.size(); ++position) {
      initials.push_back(initial(position));
    }
    Values joins;
    for (const Plan& plan : plans_) {
      if (!plan.joined) continue;
      joins.push_back(
          full(use_.graph(), Scalar::from_bits(plan.joined->dtype, 0), plan.joined->shape));
    }
    const OpenLoop loop = begin_loop(use_.graph(), count_);
    LoopState before{is_conditional_ ? carry(loop.opener, first_.goes_on) : first_.goes_on};
    Values carried;
    for (size_t position = 0; position < plans_.size(); ++position) {
      for (size_t k = 0; const Value& tensor : tensors_of({&initials[position], 1})) {
        carried.push_back(carry(loop.opener, tensor, plans_[position].varying[k++]));
      }
    }
    before.carried = with_tensors(initials, carried);
    for (Value& join : joins) join = carry(loop.opener, join, {0});

    LoopState after = iteration_(loop.counter, before);
    bool fits = is_conditional_ || is_always_true(use_, after.goes_on);
    is_conditional_ |= !fits;
    for (size_t position = 0; position < plans_.size(); ++position) {
      fits &= check_next(position, before.carried[position], after.carried[position]);
    }
    return fits ? std::optional(finish(loop.opener, after, joins)) : std::nullopt;
  }

  /// Whether the plan of the datum at `position` allows for `next`. If not, it changes the plan.
  bool check_next(size_t position, const Datum& carried, Datum& next) {
    Plan& plan = plans_[position];
    auto* sequence = std::get_if<Sequence>(&next);
    if (is_hidden(position)) {
      if (sequence != nullptr && sequence->hidden == &plan && !sequence->stack) {
        return check_appended(position, sequence->listed);
      }
      plan = {Plan::Form::AsGiven};
      return false;
    }
    const bool are_sequences = sequence != nullptr && std::holds_alternative<Sequence>(carried);
    if (are_sequences && plan.form == Plan::Form::Stacked) {
      *sequence = {
          .stack = stack_of(use_.graph(), *sequence, element_type_of(std::get<Sequence>(carried)))};
    }
    if (have_one_form(carried, next)) return check_sizes(plan, carried, next);
    require(are_sequences && plan.form != Plan::Form::Stacked, Status::Unimplemented,
            "carried value {} changes from {} to {}", position, describe(carried), describe(next));
    plan = {Plan::Form::Stacked, known_at(start_, element_type_of(*sequence))};
    return false;
  }

  /// A loop that collects rows appends one element, whose length it computes, to an empty sequence.
  bool check_appended(size_t position, const Values& appended) {
    const auto& first = std::get<Sequence>(first_.carried[position]);
    const bool had_join = plans_[position].joined.has_value();
    std::optional<TensorType>& joined = plans_[position].joined = std::nullopt;
    if (first.is_listed() && first.listed.empty() && appended.size() == 1 &&
        appended[0].rank() > 0) {
      TensorType type{appended[0].dtype(), appended[0].shape()};
      const bool varies = !known_at(start_, type);
      type.shape.front() = 0;
      if (varies) joined = known_at(start_, type);
    }
    return joined.has_value() == had_join;
  }

  static bool check_sizes(Plan& plan, const Datum& carried, const Datum& next) {
    const Values before = tensors_of({&carried, 1});
    const Values after = tensors_of({&next, 1});
    bool fits = true;
    for (size_t k = 0; k < before.size(); ++k) {
      for (int axis = 0; axis < before[k].rank(); ++axis) {
        Axes& varying = plan.varying[k];
        if (before[k].size(axis) == after[k].size(axis) || std::ranges::count(varying, axis) > 0) {
          continue;
        }
        varying.push_back(axis);
        fits = false;
      }
    }
    return fits;
  }

  /// The loop passes on the tensors that it carries and its `joins`. It then stacks what it appends
  /// to the hidden sequences, and the entries of `after`.
  LoopState finish(Opener loop, const LoopState& after, Values joins) {
    Data kept = after.carried;
    Values appended;
    for (size_t position = 0, join = 0; position < kept.size(); ++position) {
      if (!is_hidden(position)) continue;
      std::ranges::copy(std::get<Sequence>(kept[position]).listed, std::back_inserter(appended));
      if (plans_[position].joined) {
        joins[join] = concat(std::array{joins[join], appended.back()}, 0);
        ++join;
      }
      kept[position] = {};
    }
    Values values = tensors_of(kept);
    const size_t kept_count = values.size();
    if (is_conditional_) values.insert(values.begin(), after.goes_on);
    std::ranges::copy(joins, std::back_inserter(values));
    std::ranges::copy(appended, std::back_inserter(values));
    std::ranges::copy(after.stacked, std::back_inserter(values));

    const Values results = end_loop(loop, values, is_conditional_);
    std::span<const Value> rest = std::span(results).subspan(is_conditional_ ? 1 : 0);
    LoopState last{is_conditional_ ? results.front() : first_.goes_on, with_tensors(kept, rest)};
    auto join = rest.subspan(kept_count).begin();
    rest = rest.subspan(kept_count + joins.size());
    for (size_t position = 0; position < kept.size(); ++position) {
      if (!is_hidden(position)) continue;
      const size_t count = std::get<Sequence>(after.carried[position]).listed.size();
      Sequence sequence = extended(position, rest.first(count));
      if (plans_[position].joined) sequence.joined = *join++;
      last.carried[position] = std::move(sequence);
      rest = rest.subspan(count);
    }
    last.stacked = {rest.begin(), rest.end()};
    return last;
  }

  /// The first sequence at `position`, and then the entries of `stacks`.
  [[nodiscard]] Sequence extended(size_t position, std::span<const Value> stacks) const {
    Sequence sequence = std::get<Sequence>(first_.carried[position]);
    if (stacks.empty()) return sequence;
    Values parts{interleaved(stacks)};
    if (element_type_of(sequence)) {
      parts.insert(parts.begin(),
                   stack_of(use_.graph(), {.stack = sequence.stack, .listed = sequence.listed}));
    }
    return {.hidden = sequence.hidden, .stack = concat(parts, 0)};
  }

  Use& use_;
  const std::optional<Expr>& count_;
  const LoopState& first_;
  const Iteration& iteration_;
  Graph::Mark start_;
  bool is_conditional_;
  std::vector<Plan> plans_;  ///< By carried datum.
};

LoopState written_out(Use& use, int64_t count, LoopState state, const Iteration& iteration) {
  std::vector<Sequence> entries;
  for (int64_t counter = 0; counter < count; ++counter) {
    if (use.number(state.goes_on).to_int() == 0) break;
    state = iteration(counter, state);
    entries.resize(state.stacked.size());
    for (size_t k = 0; k < entries.size(); ++k) entries[k].listed.push_back(state.stacked[k]);
  }
  for (size_t k = 0; k < entries.size(); ++k) state.stacked[k] = stack_of(use.graph(), entries[k]);
  return state;
}

}  // namespace

LoopState import_loop(Use& use, const std::optional<Expr>& count, const LoopState& first,
                      const Iteration& iteration) {
  const std::optional<int64_t> known_count = count ? count->as_constant() : std::nullopt;
  const bool can_write_out =
      known_count && *known_count <= kMostWrittenOut && is_always_true(use, first.goes_on);
  const Graph::Mark start = use.graph().mark();
  try {
    return LoopImporter(use, count, first, iteration).run();
  } catch (const Undecided&) {
    if (!can_write_out) throw;
  } catch (const Error&) {
    if (!can_write_out) throw;
  }
  use.roll_back(start);
  return written_out(use, *known_count, first, iteration);
}

}  // namespace frit::impl::onnx
