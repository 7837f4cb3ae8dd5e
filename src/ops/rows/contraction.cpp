// The rows of the matrix products, attention and the recurrent layers.
#include "ops/contraction.hpp"
#include "ops/activations.hpp"
#include "ops/determinant.hpp"
#include "ops/einsum.hpp"
#include "ops/elementwise.hpp"
#include "ops/grouped_product.hpp"
#include "ops/recurrent.hpp"
#include "ops/rows/rows.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// After the `usual` operands come a mask, if there is one, and with dropout its key.
AttentionOptions attention_options(const Call& call, size_t usual) {
  const auto real = [&](std::string_view name) {
    return call.has(name) ? std::optional(call.real(name)) : std::nullopt;
  };
  AttentionOptions options{
      .causal = call.flag("causal"), .scale = real("scale"), .soft_cap = real("soft_cap")};
  std::span<const Value> rest = call.operands(usual);
  if (const std::optional<double> ratio = real("dropout")) {
    require(!rest.empty(), Status::InvalidArguments, "dropout needs a key as the last operand");
    options.dropout = AttentionOptions::Dropout{rest.back(), *ratio};
    rest = rest.first(rest.size() - 1);
  }
  require(rest.size() <= 1, Status::InvalidArguments,
          "only dropout takes an operand after the mask");
  if (!rest.empty()) options.mask = rest.front();
  return options;
}

Results build_attention(const Call& call) {
  const auto [result, logsumexp] = attention(call[0], call[1], call[2], attention_options(call, 3));
  return call.flag("statistics") ? Results{result, logsumexp} : Results{result};
}

Results build_attention_gradients(const Call& call) {
  const auto [query, key, value, mask] = attention_gradients(
      call[0], call[1], call[2], call[3], {call[4], call[5]}, attention_options(call, 6));
  return mask ? Results{query, key, value, *mask} : Results{query, key, value};
}

/// From the operand `first` on come the two weights, their biases and the lengths.
RecurrentLayer recurrent_layer(const Call& call, size_t first) {
  return {linear_projection(call[first], call.optional_operand(first + 2)),
          linear_projection(call[first + 1], call.optional_operand(first + 3)),
          call.flag("reverse"), call.optional_operand(first + 4)};
}

Results build_rnn(const Call& call) {
  return rnn(call[0], call[1], recurrent_layer(call, 2),
             call.choice<Value (*)(Value)>("activation", {{"tanh", tanh}, {"relu", relu}}));
}

}  // namespace

// clang-format off
Rows contraction_rows() {
  return {
    ROW("matmul",    2, 3, ("dtype"), matmul(c[0], c[1], c.optional_operand(2), result_dtype(c))),
    ROW("grouped_matmul", 3, 3, (), grouped_matmul(c[0], c[1], c[2])),
    ROW("einsum",    1, kMany, ("equation"), einsum(c.word("equation"), c.operands())),
    ROW("det",         1, 1, (), determinant(c[0])),
    ROW("attention", 3, 5, ("causal", "scale", "soft_cap", "statistics", "dropout"),
        build_attention(c)),
    ROW("attention_gradients", 6, 8, ("causal", "scale", "soft_cap", "dropout"),
        build_attention_gradients(c)),
    ROW("lstm", 5, 8, ("reverse"), lstm(c[0], c[1], c[2], recurrent_layer(c, 3), {})),
    ROW("gru",  4, 7, ("reverse", "reset_first"),
        gru(c[0], c[1], recurrent_layer(c, 2), {.resets_first = c.flag("reset_first")})),
    ROW("rnn",  4, 7, ("reverse", "activation"), build_rnn(c)),
  };
}
// clang-format on

}  // namespace frit::impl::ops
