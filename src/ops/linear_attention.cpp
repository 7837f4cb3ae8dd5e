#include "ops/linear_attention.hpp"

#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {

Value updated_state(Value state, const StateUpdate& update) {
  if (update.log_decay) state = state * unsqueeze(exp(*update.log_decay), {-1});
  const Value learned =
      update.rate ? *update.rate * (update.value - read_state(state, update.key)) : update.value;
  return state + (unsqueeze(update.key, {-1}) * unsqueeze(learned, {-2}));
}

Value read_state(Value state, Value query) {
  return reduce(Reduction::Sum, state * unsqueeze(query, {-1}), {-2});
}

}  // namespace frit::impl::ops
