#include <array>
#include <cmath>

#include "onnx/layouts.hpp"
#include "onnx/table.hpp"
#include "ops/contraction.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/linear_attention.hpp"
#include "ops/normalization.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

// The operands of Attention after the query, the key and the value.
constexpr size_t kMask = 3;
constexpr size_t kPastKey = 4;
constexpr size_t kPastValue = 5;
constexpr size_t kKeyCounts = 6;

/// [batch, heads, length, size] of that, or of [batch, length, heads * size].
Value by_head(Use& use, size_t position, std::string_view head_count) {
  const Value x = use.ranked(position, 3, 4);
  const int64_t heads = use.integer(head_count, 0);
  if (x.rank() == 4) return x;
  require(heads > 0, Status::InvalidGraphOp, "an input of rank 3 needs '{}'", head_count);
  return split_heads(x, heads);
}

/// The reverse, for a result that has the form of operand 0.
Value like_query(Use& use, Value x) {
  return use[0].rank() == 4 ? x : merge_heads(x);
}

Value after_past(Use& use, size_t past, Value present) {
  return use.optional(past) ? concat(std::array{use[past], present}, 2) : present;
}

/// Which keys each query sees, by the attributes and the counts of keys.
std::optional<Value> visible_keys(Use& use, const Shape& scores) {
  Graph& graph = use.graph();
  const Shape plane{scores[2], scores[3]};
  const Index index = identity_index(plane);
  std::optional<Value> visible;
  const auto narrow = [&](Value condition) {
    visible = visible ? *visible & condition : condition;
  };
  const Expr past = use.optional(kPastKey) ? use[kPastKey].size(2) : 0;
  Value behind = iota(graph, past + index[0] - index[1], plane);
  if (use.optional(kKeyCounts)) {
    const Value counts = unsqueeze(use.ranked(kKeyCounts, 1, 1), {1, 2, 3});
    behind = behind + (counts - full(graph, scores[2], DType::I64, {}));
    narrow(iota(graph, index[1], plane) < counts);
  }
  const auto reach = [&](std::string_view name, Value distance) {
    const int64_t most = use.integer(name, -1);
    if (most >= 0) narrow(distance <= full(graph, most, DType::I64, {}));
  };
  reach("left_window_size", behind);
  reach("right_window_size", -behind);
  if (use.flag("is_causal")) narrow(0 <= behind);
  return visible;
}

/// All that hides keys, as `AttentionOptions::mask` takes it. A short mask hides the later keys.
std::optional<Value> whole_mask(Use& use, const Shape& scores) {
  const std::optional<Value> visible = visible_keys(use, scores);
  if (!use.optional(kMask)) return visible;
  const Value given = use.ranked(kMask, 1, 4);
  const Scalar hidden = Scalar::lowest(given.dtype());
  const Expr missing = scores[3] - given.size(given.rank() - 1);
  require_nonnegative(use.graph(), missing, "the mask is longer than the keys");
  const Value mask = pad_axis(given, -1, 0, missing, hidden);
  return visible ? select(*visible, mask, full(use.graph(), hidden, {})) : mask;
}

/// The scores after `stage`: 0 the product, 1 the soft cap, 2 the mask, 3 the softmax.
Value attention_scores(Value query, Value key, const AttentionOptions& options, int64_t stage) {
  const Expr sharing = floor_div(query.size(1), key.size(1));
  const Value grouped =
      reshape(query, {query.size(0), key.size(1), sharing, query.size(2), query.size(3)});
  const DType type = compute_type(query.dtype());
  const Value products = matmul(grouped, unsqueeze(permute(key, {0, 1, 3, 2}), {2}), {}, type);
  Value scores = reshape(products, {query.size(0), query.size(1), query.size(2), key.size(2)});
  scores = scores * (options.scale ? constant(scores, *options.scale)
                                   : rsqrt(full(query.graph(), query.size(3), type, {})));
  if (const auto cap = options.soft_cap; cap && stage >= 1) {
    scores = map(Op::Tanh, {scores / *cap}) * *cap;
  }
  if (const auto mask = options.mask; mask && stage >= 2) {
    scores = mask->dtype() == DType::Bool ? select(*mask, scores, constant(scores, -INFINITY))
                                          : scores + cast(*mask, type);
  }
  return cast(stage >= 3 ? masked_softmax(scores, -1) : scores, query.dtype());
}

Values import_attention(Use& use) {
  use.ignore({"softmax_precision"});
  const Value query = by_head(use, 0, "q_num_heads");
  const Value key = after_past(use, kPastKey, by_head(use, 1, "kv_num_heads"));
  const Value value = after_past(use, kPastValue, by_head(use, 2, "kv_num_heads"));
  AttentionOptions options{
      .mask = whole_mask(use, {query.size(0), query.size(1), query.size(2), key.size(2)})};
  if (const auto* scale = use.find<double>("scale")) options.scale = *scale;
  if (const double cap = use.real("softcap", 0); cap > 0) options.soft_cap = cap;
  const Value result = attention(query, key, cast(value, query.dtype()), options).result;
  Values results{like_query(use, result), key, value};
  const int64_t stage = use.integer("qk_matmul_output_mode", 0);
  if (use.wants_output(3)) results.push_back(attention_scores(query, key, options, stage));
  return results;
}

/// `x` after the graph in the attribute `name`, if there is one.
Value modified(Use& use, std::string_view name, Value x) {
  if (use.find<std::shared_ptr<const GraphProto>>(name) == nullptr) return x;
  const Values results = tensors_of(use.inline_subgraph(name, {x}));
  require(results.size() == 1 && results.front().dtype() == x.dtype(), Status::InvalidGraphOp,
          "'{}' must give one tensor of {}", name, x.dtype());
  return broadcast(results.front(), x.shape());
}

Values import_flex_attention(Use& use) {
  const Value query = widen(use.ranked(0, 4, 4));
  const Value key = widen(use.ranked(1, 4, 4));
  AttentionOptions options;
  if (const auto* scale = use.find<double>("scale")) options.scale = *scale;
  const DType type = use.type("softmax_precision").value_or(query.dtype());
  const Value scores =
      modified(use, "score_mod", cast(attention_scores(query, key, options, 0), type));
  const Value weights = modified(use, "prob_mod", softmax(scores, -1));
  return {matmul(weights, for_each_query_head(use.ranked(2, 4, 4), query), {}, use[0].dtype())};
}

/// [batch, length, heads, size] in f32, of the operand [batch, length, heads * size]. Each head
/// comes `repeats` times.
Value token_heads(Use& use, size_t position, const Expr& heads, int64_t repeats = 1) {
  const Value x = cast(widen(use.ranked(position, 3, 3)), DType::F32);
  const Expr batch = require_equal(use.graph(), x.size(0), use[0].size(0));
  const Expr length = require_equal(use.graph(), x.size(1), use[0].size(1));
  const Expr size = floor_div(x.size(2), heads);
  const Value split = reshape(x, {x.size(0), x.size(1), heads, 1, size});
  return reshape(broadcast(split, {batch, length, heads, repeats, size}),
                 {batch, length, heads * repeats, size});
}

/// What the tokens write into the states of `heads` heads, each with an axis of tokens.
StateUpdate token_updates(Use& use, int64_t key_heads, int64_t heads) {
  constexpr size_t kDecay = 4;
  constexpr size_t kRate = 5;
  const auto [is_gated, is_delta] =
      use.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                        {"gated", {true, false}},
                                                        {"delta", {false, true}},
                                                        {"linear", {false, false}}});
  require(
      is_gated == use.optional(kDecay).has_value() && is_delta == use.optional(kRate).has_value(),
      Status::InvalidGraphOp, "the inputs decay and beta are not those that 'update_rule' needs");
  StateUpdate updates{token_heads(use, 1, key_heads, heads / key_heads),
                      token_heads(use, 2, heads)};
  if (is_gated) updates.log_decay = broadcast(token_heads(use, kDecay, heads), updates.key.shape());
  if (is_delta) {
    updates.rate =
        broadcast(token_heads(use, kRate, use.ranked(kRate, 3, 3).size(2)), updates.value.shape());
  }
  return updates;
}

/// `queries` is [batch, tokens, heads, queries of a head, size]. Gives the last state, and then
/// what the queries read and the state after each token, with the tokens along axis 0.
Values attend_in_turn(Value first_state, const StateUpdate& updates, Value queries) {
  Graph& graph = queries.graph();
  const auto take_token = [&](const Expr& token, std::span<const Value> before) {
    StateUpdate update{at_step(updates.key, 1, token), at_step(updates.value, 1, token)};
    if (updates.log_decay) update.log_decay = at_step(*updates.log_decay, 1, token);
    if (updates.rate) update.rate = at_step(*updates.rate, 1, token);
    const Value state = updated_state(before[0], update);
    return Values{state, read_state(unsqueeze(state, {2}), at_step(queries, 1, token)), state};
  };
  require_equal(graph, queries.size(1), updates.value.size(1));
  const Expr tokens = require_equal(graph, queries.size(1), updates.key.size(1));
  return repeat(graph, tokens, std::array{first_state}, take_token);
}

Values import_linear_attention(Use& use) {
  use.ignore({"chunk_size"});
  const int64_t query_heads = use.integer("q_num_heads");
  const int64_t key_heads = use.integer("kv_num_heads");
  const int64_t value_heads = use.integer("v_num_heads", 0);
  const int64_t heads = value_heads == 0 ? key_heads : value_heads;
  require(query_heads > 0 && key_heads > 0 && heads > 0 && query_heads % key_heads == 0 &&
              heads % key_heads == 0 && (value_heads == 0 || query_heads == key_heads),
          Status::InvalidGraphOp, "{} query heads, {} key heads and {} value heads do not fit",
          query_heads, key_heads, heads);
  const Value query = token_heads(use, 0, query_heads, heads / key_heads);
  const StateUpdate updates = token_updates(use, key_heads, heads);
  const Expr size = require_equal(use.graph(), query.size(3), updates.key.size(3));
  const Shape shape{query.size(0), heads, size, updates.value.size(3)};
  const Value past = use.optional(3).value_or(constant(use[0], 0));
  const Value first = broadcast(cast(widen(past), DType::F32), shape);

  const double scale = use.real("scale", 0);
  const Value factor =
      scale == 0 ? rsqrt(full(use.graph(), size, DType::F32, {})) : constant(query, scale);
  const Value grouped =
      reshape(query, {query.size(0), query.size(1), heads, query_heads / key_heads, size});
  const Values ends = attend_in_turn(first, updates, grouped);
  const Value read = permute(ends[1], {1, 0, 2, 3, 4}) * factor;
  const Value result = reshape(read, {query.size(0), query.size(1), query.size(2) * shape[3]});
  const Value states = permute(ends[2], {1, 0, 2, 3, 4});
  return {cast(result, use[0].dtype()), cast(ends[0], past.dtype()), cast(states, past.dtype())};
}

Values import_rotary_embedding(Use& use) {
  const Value x = by_head(use, 0, "num_heads");
  const int64_t given = use.integer("rotary_embedding_dim", 0);
  const Expr rotated = given == 0 ? x.size(3) : given;
  const Expr half = floor_div(rotated, 2);
  const auto table = [&](size_t position) {
    const Value rows = use.optional(3) ? slices_at(use[position], use[3]) : use[position];
    return widen(unsqueeze(slice(rows, {.axis = -1, .stop = half}), {1}));
  };
  const bool is_interleaved = use.flag("interleaved");
  const Value first = widen(slice(x, is_interleaved ? Slice{3, 0, rotated, 2} : Slice{3, 0, half}));
  const Value second =
      widen(slice(x, is_interleaved ? Slice{3, 1, rotated, 2} : Slice{3, half, rotated}));
  const int pair_axis = is_interleaved ? 4 : 3;
  const std::array pair{unsqueeze((first * table(1)) - (second * table(2)), {pair_axis}),
                        unsqueeze((first * table(2)) + (second * table(1)), {pair_axis})};
  const Value turned = reshape(concat(pair, pair_axis), {x.size(0), x.size(1), x.size(2), rotated});
  return {like_query(use, concat(std::array{cast(turned, x.dtype()), slice(x, {3, rotated})}, 3))};
}

}  // namespace

OpRows attention_ops() {
  return {
      {"Attention", 7, import_attention},
      {"ai.onnx.preview.FlexAttention", 3, import_flex_attention},
      {"LinearAttention", 6, import_linear_attention},
      {"RotaryEmbedding", 4, import_rotary_embedding},
  };
}

}  // namespace frit::impl::onnx
