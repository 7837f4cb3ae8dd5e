// The attention of encoders, and of decoders whose past simply grows.
#include <array>
#include <cmath>

#include "onnx/contrib/heads.hpp"
#include "onnx/contrib/operands.hpp"
#include "onnx/contrib/quantized.hpp"
#include "onnx/table.hpp"
#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

/// Which keys count, as [batch, keys]. `bounds` starts with the end of each row's keys. If it has
/// twice as many entries, the starts follow. Or 2 * batch + 2 offsets do, which say nothing more.
Value keys_within(Value bounds, const Expr& batch, const Expr& keys) {
  Graph& graph = bounds.graph();
  const Expr count = bounds.size(0);
  const auto distance = [&](const Expr& size) { return max(count - size, size - count); };
  require_nonnegative(graph,
                      -min(min(distance(batch), distance(2 * batch)), distance((3 * batch) + 2)),
                      fmt::format("a mask of {} entries does not fit a batch of {}", count, batch));
  const Shape shape{batch, keys};
  const Index index = identity_index(shape);
  const Value key = cast(iota(graph, index[1], shape), bounds.dtype());
  const Value is_before_end = key < view(bounds, shape, {index[0]});
  if (count == batch) return is_before_end;
  const Value lacks_starts = 0 < full(graph, distance(2 * batch), DType::I64, {});
  const Value start = view(bounds, shape, {min(batch + index[0], count - 1)});
  return is_before_end & (lacks_starts | (start <= key));
}

/// Which keys count, in a shape that broadcasts to that of the `scores`.
Value unpadded_keys(Value mask, const Shape& scores) {
  require_accepted(Operands::Integer, mask.dtype());
  require(mask.rank() >= 1 && mask.rank() <= 3, Status::Unimplemented,
          "a mask of the shape {} is not supported", mask.shape());
  const Value counts = mask.rank() == 1 ? keys_within(mask, scores[0], scores[3]) : 0 < mask;
  return unsqueeze(counts, counts.rank() == 2 ? Axes{1, 2} : Axes{1});
}

/// All that is added to the scores. Padding only lowers a score, so a row of nothing but padding
/// still has weights.
std::optional<Value> score_offsets(Use& use, const Heads& heads, std::optional<Value> mask,
                                   std::optional<Value> bias) {
  const Shape scores{heads.query.size(0), heads.query.size(1), heads.query.size(2),
                     heads.key.size(2)};
  const Value zero = constant(widen(heads.query), 0);
  const Value padding = constant(zero, use.real("mask_filter_value", -10000));
  std::optional<Value> offsets;
  if (bias) offsets = widen(*bias);
  if (mask) {
    const Value lowering = select(unpadded_keys(*mask, scores), zero, padding);
    offsets = offsets ? *offsets + lowering : lowering;
  }
  if (!use.flag("unidirectional")) return offsets;
  const Shape plane{scores[2], scores[3]};
  const Index index = identity_index(plane);
  const Value behind = iota(use.graph(), plane[1] - plane[0] + index[0] - index[1], plane);
  return select(0 <= behind, offsets.value_or(zero), constant(zero, -INFINITY));
}

Value attend(Use& use, const Heads& heads, std::optional<Value> mask, std::optional<Value> bias) {
  const AttentionOptions options{.mask = score_offsets(use, heads, mask, bias),
                                 .scale = score_scale(use)};
  return merge_heads(attention(heads.query, heads.key, heads.value, options).result);
}

/// `projected` has the queries, keys and values side by side. `past` and the second result have the
/// keys and the values along their first axis.
Values self_attention(Use& use, Value projected, std::optional<Value> mask,
                      std::optional<Value> bias, std::optional<Value> past) {
  refuse_flags(use, {"do_rotary", "past_present_share_buffer"});
  use.ignore({"rotary_embedding_dim"});
  Shape widths(3, floor_div(projected.size(2), 3));
  if (const auto* stated = use.find<Integers>("qkv_hidden_sizes")) {
    require(stated->size() == 3, Status::InvalidGraphOp,
            "'qkv_hidden_sizes' is [{}], but needs 3 entries", join(*stated));
    widths.assign(stated->begin(), stated->end());
  }
  const Values parts = split(projected, 2, widths);
  const int64_t count = positive_count(use, "num_heads");
  Heads heads{split_heads(parts[0], count), split_heads(parts[1], count),
              split_heads(parts[2], count)};
  if (!past && !use.wants_output(1)) return {attend(use, heads, mask, bias)};
  Value present = concat(std::array{unsqueeze(heads.key, {0}), unsqueeze(heads.value, {0})}, 0);
  if (past) present = concat(std::array{*past, present}, 3);
  heads.key = pick(present, 0, 0);
  heads.value = pick(present, 0, 1);
  return {attend(use, heads, mask, bias), present};
}

Values import_projected_attention(Use& use) {
  refuse_input(use, 6, "past_sequence_length");
  const Value projected = matmul(use.ranked(0, 3, 3), use.ranked(1, 2, 2), use.optional(2));
  return self_attention(use, projected, use.optional(3), use.optional(5), use.optional(4));
}

Values import_q_attention(Use& use) {
  const Value product = real_product(use, {use.ranked(0, 3, 3), use[3], use.optional(6)},
                                     {use.ranked(1, 2, 2), use[4], use.optional(7)});
  const Value projected = cast(plus(product, use[2]), use[2].dtype());
  return self_attention(use, projected, use.optional(5), {}, use.optional(8));
}

/// Of MultiHeadAttention: the query, the key or the value, by `role`, with its heads apart. Those
/// of rank 5 are packed as [batch, length, heads, role, size].
Value heads_in_role(Use& use, size_t role, int64_t count) {
  for (size_t holder = 0; holder < 2 && holder <= role; ++holder) {
    if (use[holder].rank() != 5) continue;
    require_equal(use.graph(), use[holder].size(3), static_cast<int64_t>(3 - holder));
    return move_axis(pick(use[holder], 3, static_cast<int64_t>(role - holder)), 2, 1);
  }
  const Value x = use.ranked(role, 3, role == 0 ? 3 : 4);
  return x.rank() == 4 ? x : split_heads(x, count);
}

/// Keys and values that come with their heads apart are from an earlier step, and have their bias.
void add_biases(Use& use, Heads& heads) {
  const auto width = [](Value x) { return x.size(1) * x.size(3); };
  const Values biases =
      split(use.ranked(3, 1, 1), 0, {width(heads.query), width(heads.key), width(heads.value)});
  const auto add = [](Value& x, Value bias) { x = x + reshape(bias, {x.size(1), 1, x.size(3)}); };
  add(heads.query, biases[0]);
  if (use.optional(1) && use[1].rank() == 4) return;
  add(heads.key, biases[1]);
  add(heads.value, biases[2]);
}

Values import_multi_head_attention(Use& use) {
  refuse_input(use, 8, "past_sequence_length");
  refuse_input(use, 9, "cache_indirection");
  const int64_t count = positive_count(use, "num_heads");
  Heads heads{heads_in_role(use, 0, count), heads_in_role(use, 1, count),
              heads_in_role(use, 2, count)};
  if (use.optional(3)) add_biases(use, heads);
  // With other lengths, it is not defined which key belongs to which query.
  if (use.flag("unidirectional"))
    require_equal(use.graph(), heads.query.size(2), heads.key.size(2));
  if (use.optional(6) || use.optional(7)) {
    heads.key = concat(std::array{use[6], heads.key}, 2);
    heads.value = concat(std::array{use[7], heads.value}, 2);
  }
  return {attend(use, heads, use.optional(4), use.optional(5)), heads.key, heads.value};
}

}  // namespace

OpRows contrib_attention_ops() {
  constexpr std::string_view kLimit = "No `do_rotary`, shared buffer or mask of rank 4";
  return {
      {"com.microsoft.Attention", 7, import_projected_attention, kLimit},
      {"com.microsoft.MultiHeadAttention", 10, import_multi_head_attention,
       "No shared buffer or output of scores. If unidirectional, a new key for each query."},
      {"com.microsoft.QAttention", 9, import_q_attention, kLimit},
  };
}

}  // namespace frit::impl::onnx
