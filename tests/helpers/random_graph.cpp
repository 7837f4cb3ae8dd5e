#include "helpers/random_graph.hpp"

#include <array>
#include <utility>

#include "helpers/random_draft.hpp"

namespace frit::impl::testing {
namespace {

/// A step is as likely as it is frequent here.
constexpr std::array kSteps{
    random_map,       random_map,           random_map,           random_map,
    random_map,       random_view,          random_view,          random_view,
    random_view,      random_cast,          random_cast,          random_concat,
    random_gather,    random_scatter,       random_reduction,     random_reduction,
    random_reduction, random_normalization, random_normalization, random_scan,
    random_sort,
};

constexpr std::array kContractingSteps{
    random_contraction, random_contraction, random_contraction, random_convolution,
    random_convolution, random_attention,   random_attention,
};

constexpr std::array kControlSteps{random_measure, random_branch, random_loop, random_loop};

bool take_step(Draft& draft, std::optional<Value> (*step)(Draft&, const Value&)) {
  draft.graph().set_label(fmt::format("step{}", draft.kept().size()));
  const std::optional<Value> result = step(draft, draft.pick());
  const bool succeeded = result && draft.affordable(draft.shape(*result));
  if (succeeded) draft.keep(*result);
  return succeeded;
}

void grow(Draft& draft, int64_t most_steps) {
  for (int64_t steps = draft.random().between(1, most_steps); steps > 0; --steps) {
    take_step(draft, draft.random().pick(kSteps));
  }
}

/// A few contractions, with other steps before, between and after them.
void grow_contractions(Draft& draft) {
  Random& random = draft.random();
  for (int64_t wanted = random.one_of({1, 1, 2, 3}), tries = 20; wanted > 0 && tries > 0; --tries) {
    if (random.one_in(3)) take_step(draft, random.one_of({random_view, random.pick(kSteps)}));
    if (take_step(draft, random.pick(kContractingSteps))) --wanted;
  }
  if (random.one_in(2)) grow(draft, 3);
}

/// Overwrites an input with something that reads it, often at other places than it writes.
void add_update(Draft& draft) {
  draft.graph().set_label("update");
  const Value input = draft.random().pick(draft.writable_inputs());
  const TensorType type = draft.graph()[input.node].type;
  Value value = draft.random().one_in(2) ? input : operand_of_type(draft, type);
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto step =
        draft.random().one_of({random_map, random_view, random_scatter, random_normalization});
    const std::optional<Value> next = step(draft, value);
    if (next && draft.graph()[next->node].type == type) value = *next;
  }
  draft.add_output(value, input.node);
}

RandomCase with_outputs(Draft draft) {
  draft.add_output(draft.kept().back());
  while (draft.random().one_in(2)) draft.add_output(draft.random().pick(draft.kept()));
  if (!draft.writable_inputs().empty() && draft.random().one_in(4)) add_update(draft);
  return std::move(draft).finish();
}

}  // namespace

void grow_with_control(Draft& draft, int64_t most_steps) {
  Random& random = draft.random();
  for (int64_t steps = random.between(1, most_steps); steps > 0; --steps) {
    if (random.one_in(5)) {
      take_step(draft, random.pick(kControlSteps));
    } else {
      take_step(draft, random.one_in(12) ? random.pick(kContractingSteps) : random.pick(kSteps));
    }
  }
}

RandomCase random_case_with_control(uint64_t seed) {
  Draft draft(seed);
  grow(draft, 3);
  for (int tries = 0; tries < 10 && !draft.graph().scopes().has_control(); ++tries) {
    take_step(draft, draft.random().pick(kControlSteps));
  }
  grow_with_control(draft, 3);
  return with_outputs(std::move(draft));
}

RandomCase random_case(uint64_t seed) {
  Draft draft(seed);
  if (seed % 3 == 2) {
    grow_contractions(draft);
  } else {
    grow(draft, draft.random().one_of({2, 5, 5, 10, 20}));
  }
  return with_outputs(std::move(draft));
}

}  // namespace frit::impl::testing
