// Attention over a cache in which each row of the batch has a length of its own, and the rotary
// embedding that goes with it.
#include <array>
#include <cmath>

#include "onnx/contrib/heads.hpp"
#include "onnx/contrib/operands.hpp"
#include "onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/indexing.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

// The operands of GroupQueryAttention after the query, the key and the value.
constexpr size_t kCachedKeys = 3;
constexpr size_t kCachedValues = 4;
constexpr size_t kLastPositions = 5;
constexpr size_t kTotalLength = 6;
constexpr size_t kCosines = 7;  // The sines follow.
constexpr size_t kGivenPositions = 9;
constexpr size_t kScoreBias = 10;
constexpr size_t kSinks = 11;
constexpr size_t kKeyScale = 12;
constexpr size_t kValueScale = 13;
constexpr size_t kQueryNorm = 14;
constexpr size_t kKeyNorm = 15;
constexpr size_t kQueryCounts = 16;

/// How many elements of a head the table of cosines at `position` turns.
int64_t rotated_width(Use& use, size_t position) {
  return 2 * use.static_size(use.ranked(position, 2, 2), 1);
}

/// `x` is [batch, heads, length, size]. The tables are the operands from `cosines` on.
Value rotated_heads(Use& use, Value x, Value positions, size_t cosines, bool is_interleaved) {
  return use
      .build_as("RotaryEmbedding", {x, use[cosines], use.ranked(cosines + 1, 2, 2), positions},
                {{{"interleaved", int64_t{is_interleaved}},
                  {"rotary_embedding_dim", rotated_width(use, cosines)}}})
      .front();
}

/// `length` positions in a row, along the last axis.
Value counting_from(Value first, const Expr& length) {
  return cast(first, DType::I64) + arange(first.graph(), 0, length, 1);
}

Values import_contrib_rotary_embedding(Use& use) {
  refuse_flags(use, {"is_packed_batching"});
  require(use.real("scale", 1) == 1, Status::Unimplemented, "'scale' must be 1");
  Value x = use.ranked(0, 3, 4);
  const int64_t width = rotated_width(use, 2);
  const int64_t stated = use.integer("rotary_embedding_dim", 0);
  require(width > 0 && (stated == 0 || stated == width), Status::InvalidShape,
          "'rotary_embedding_dim' is {}, but the tables turn {} elements", stated, width);
  const bool states_heads = use.integer("num_heads", 0) != 0;
  if (x.rank() == 3) {
    const int64_t heads =
        states_heads ? positive_count(use, "num_heads") : use.static_size(x, 2) / width;
    x = split_heads(x, std::max<int64_t>(heads, 1));
  }
  if (stated == 0) require_equal(use.graph(), x.size(3), width);
  const Value given = use.ranked(1, 0, 2);
  const Value positions =
      given.rank() == 2 ? given : counting_from(reshape(given, {1, 1}), x.size(2));
  const Value turned = rotated_heads(use, x, positions, 2, use.flag("interleaved"));
  return {use[0].rank() == 3 ? merge_heads(turned) : turned};
}

void refuse_other_caches(Use& use) {
  refuse_flags(use, {"sliding_window_cache", "kv_cache_bit_width", "qk_output"});
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    std::ignore = use.word(name, std::array<std::string_view, 1>{"NONE"});
  }
  refuse_input(use, kKeyScale, "k_scale");
  refuse_input(use, kValueScale, "v_scale");
  refuse_input(use, kQueryNorm, "q_norm_weight");
  refuse_input(use, kKeyNorm, "k_norm_weight");
  refuse_input(use, kQueryCounts, "query_seqlens");
  use.ignore({"qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
}

/// The step's own queries, keys and values. Without keys, operand 0 has all three side by side.
Heads new_heads(Use& use) {
  const int64_t count = positive_count(use, "num_heads");
  const int64_t shared = positive_count(use, "kv_num_heads");
  if (!use.optional(1) && !use.optional(2)) {
    const Value all = split_heads(use.ranked(0, 3, 3), count + (2 * shared));
    const Values parts = split(all, 1, {count, shared, shared});
    return {parts[0], parts[1], parts[2]};
  }
  for (const size_t position : {1, 2}) {
    require_equal(use.graph(), use.ranked(0, 3, 3).size(1), use.ranked(position, 3, 3).size(1));
  }
  return {split_heads(use[0], count), split_heads(use[1], shared), split_heads(use[2], shared)};
}

/// Where a step lies in the cache.
struct Step {
  Expr total;       ///< No row of the batch has more keys after the step.
  Value last;       ///< [batch, 1]: the position of each row's last key.
  Value positions;  ///< [batch, length]: those of the new keys, and so of the queries.
};

Step step_of(Use& use, const Expr& batch, const Expr& length) {
  Graph& graph = use.graph();
  const Expr total = use.size(use[kTotalLength]);
  require_nonnegative(
      graph, total - length,
      fmt::format("'total_sequence_length' is {}, but there are {} new keys", total, length));
  // Looking each position up fails the run if it is not below the total.
  const Value last =
      slices_at(arange(graph, 0, total, 1), reshape(use[kLastPositions], {batch, 1}));
  // The new keys end at the last one, except in a first prompt that is padded on the right.
  const Value first = relu(last - full(graph, length - 1, DType::I64, {}));
  return {total, last, counting_from(first, length)};
}

/// A first prompt counts on from the first of the given positions.
Value rotary_positions(Use& use, const Step& step) {
  if (!use.optional(kGivenPositions)) return step.positions;
  const Expr length = step.positions.size(1);
  const Value given = slice(use.ranked(kGivenPositions, 2, 2), {.axis = 1, .stop = length});
  const Value has_past = 0 < full(use.graph(), step.total - length, DType::I64, {});
  return select(has_past, given, counting_from(pick(pick(given, 0, 0), 0, 0), length));
}

/// The cache `past` with `rows` written into it. It grows to the step's total if it is shorter. So
/// this serves a cache that grows with each step, and one that has room for all steps.
Value updated_cache(std::optional<Value> past, Value rows, const Step& step) {
  Graph& graph = rows.graph();
  const Expr held = past ? past->size(2) : 0;
  require_nonnegative(
      graph, held + rows.size(2) - step.total,
      fmt::format("'total_sequence_length' is {}, but there are only {} past and {} new keys",
                  step.total, held, rows.size(2)));
  if (held == 0) return rows;
  Shape room = rows.shape();
  room[2] = max(step.total - held, 0);
  const Value grown =
      room[2] == 0 ? *past : concat(std::array{*past, full(graph, 0, rows.dtype(), room)}, 2);
  const Value positions = broadcast(unsqueeze(step.positions, {1, 3}), rows.shape());
  return scatter(grown, rows, positions, 2, Negative::Error, std::nullopt);
}

/// Which keys each query sees, and what is added to their scores.
Value step_mask(Use& use, const Step& step) {
  const Value key = arange(use.graph(), 0, step.total, 1);
  const Value behind = unsqueeze(step.positions, {1, 3}) - key;
  Value is_seen = key <= unsqueeze(step.last, {1, 3});
  if (use.flag("causal", true)) is_seen = is_seen & (0 <= behind);
  if (const int64_t window = use.integer("local_window_size", -1); window >= 0) {
    is_seen = is_seen & (behind < full(use.graph(), window, DType::I64, {}));
  }
  if (!use.optional(kScoreBias)) return is_seen;
  const Value bias = widen(use.ranked(kScoreBias, 4, 4));
  return select(is_seen, bias, constant(bias, -INFINITY));
}

/// A sink is the score of one more key, whose value is zero. A smooth softmax has a sink of 0.
Value with_sinks(Use& use, const Attention& attended) {
  if (!use.flag("smooth_softmax") && !use.optional(kSinks)) return attended.result;
  Value margin = attended.logsumexp;
  if (use.optional(kSinks)) margin = margin - unsqueeze(widen(use.ranked(kSinks, 1, 1)), {1});
  return cast(widen(attended.result) * unsqueeze(sigmoid(margin), {-1}), attended.result.dtype());
}

Values import_group_query_attention(Use& use) {
  refuse_other_caches(use);
  Heads heads = new_heads(use);
  const Step step = step_of(use, heads.query.size(0), heads.query.size(2));
  const bool is_interleaved = use.flag("rotary_interleaved");
  if (use.flag("do_rotary")) {
    const Value positions = rotary_positions(use, step);
    heads.query = rotated_heads(use, heads.query, positions, kCosines, is_interleaved);
    heads.key = rotated_heads(use, heads.key, positions, kCosines, is_interleaved);
  }
  const auto past = [&](size_t position) {
    return use.optional(position) ? std::optional(use.ranked(position, 4, 4)) : std::nullopt;
  };
  const Value keys = updated_cache(past(kCachedKeys), heads.key, step);
  const Value values = updated_cache(past(kCachedValues), heads.value, step);

  const auto filled = [&](Value cache) {
    Shape shape = cache.shape();
    shape[2] = step.total;
    return view(cache, shape, identity_index(shape));
  };
  AttentionOptions options{.mask = step_mask(use, step), .scale = score_scale(use)};
  if (const double cap = use.real("softcap", 0); cap > 0) options.soft_cap = cap;
  const Attention attended = attention(heads.query, filled(keys), filled(values), options);
  return {merge_heads(with_sinks(use, attended)), keys, values};
}

}  // namespace

OpRows contrib_decoder_ops() {
  return {
      {"com.microsoft.GroupQueryAttention", 17, import_group_query_attention,
       "No quantized or windowed cache, norm weights, `query_seqlens` or output of scores"},
      {"com.microsoft.RotaryEmbedding", 4, import_contrib_rotary_embedding,
       "No packed batching or scale"},
  };
}

}  // namespace frit::impl::onnx
