#include "ops/random.hpp"

#include <bit>
#include <random>

#include "onnx/table.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "support/hash.hpp"

namespace frit::impl::onnx {
namespace {

/// An i64 that differs in each import. It is a constant's data, and no number in a kernel, so
/// the kernels are still found in the disk cache.
Value unpredictable_key(Graph& graph) {
  std::random_device entropy;
  const uint64_t bits = std::uniform_int_distribution<uint64_t>()(entropy);
  const auto bytes = std::as_bytes(std::span(&bits, 1));
  return {graph, graph.constant({DType::I64, {}}, {bytes.begin(), bytes.end()})};
}

/// An i64 that the seed and the node decide.
Value seeded_key(Graph& graph, uint64_t seed) {
  // Names may repeat, and so may positions in different subgraphs.
  uint64_t hash = hash_combine(seed, graph.node_count());
  for (const char letter : graph.current_label()) {
    hash = hash_combine(hash, static_cast<unsigned char>(letter));
  }
  return full(graph, Scalar::from_bits(DType::I64, hash), {});
}

/// A key that no other node, and no other execution of this one, has. `Seed` is the type of the
/// attribute.
template <class Seed = double>
Value key_of(Use& use) {
  Graph& graph = use.graph();
  const Seed* seed = use.find<Seed>("seed");
  const Value first = seed == nullptr ? unpredictable_key(graph)
                                      : seeded_key(graph, std::bit_cast<uint64_t>(*seed));
  return first + full(graph, draw(graph), DType::I64, {});
}

Value drawn_uniformly(Use& use, const Shape& shape, DType type) {
  const Value fraction = widen(random_uniform(key_of(use), shape, type));
  const double low = use.real("low", 0);
  const double high = use.real("high", 1);
  const Value x = cast(low + (fraction * (high - low)), type);
  // Rounding can reach the upper bound, which is excluded.
  return select(equals(x, high), constant(x, low), x);
}

Value drawn_normally(Use& use, const Shape& shape, DType type) {
  require_accepted(Operands::Float, type);
  const Value standard = random_normal(key_of(use), shape, compute_type(type));
  return cast((standard * use.real("scale", 1)) + use.real("mean", 0), type);
}

using Distribution = Value (*)(Use&, const Shape&, DType);

template <Distribution Draw>
Values import_random(Use& use) {
  const Integers shape = use.list("shape");
  return {Draw(use, {shape.begin(), shape.end()}, use.type("dtype").value_or(DType::F32))};
}

template <Distribution Draw>
Values import_random_like(Use& use) {
  return {Draw(use, use[0].shape(), use.type("dtype").value_or(use[0].dtype()))};
}

Values import_bernoulli(Use& use) {
  return {cast(bernoulli(key_of(use), use[0]), use.type("dtype").value_or(use[0].dtype()))};
}

Values import_multinomial(Use& use) {
  const Value classes =
      multinomial(key_of(use), use.ranked(0, 2, 2), use.integer("sample_size", 1));
  return {cast(classes, use.type("dtype").value_or(DType::I32))};
}

Values import_dropout(Use& use) {
  use.ignore({"seed", "ratio", "is_test"});
  const Value x = use[0];
  const auto is_zero = [&](size_t position) {
    const std::optional<Scalar> value = use[position].uniform_value();
    return value && value->to_double() == 0;
  };
  if (!use.optional(2) || is_zero(2) || (use.optional(1) && is_zero(1))) {
    const DType mask_type = use.opset() < 10 ? x.dtype() : DType::Bool;
    return {x, full(use.graph(), Scalar::from_int(mask_type, 1), x.shape())};
  }
  const Value given = use.optional(1).value_or(constant(x, 0.5));
  const Value ratio = reshape(cast(given, compute_type(given.dtype())), {});
  const auto [result, is_kept] =
      dropout(key_of<int64_t>(use), x, select(reshape(use[2], {}), ratio, constant(ratio, 0)));
  return {result, is_kept};
}

}  // namespace

OpRows random_ops() {
  return {
      {"Bernoulli", 1, import_bernoulli},
      {"Dropout", 3, import_dropout},
      {"Multinomial", 1, import_multinomial},
      {"RandomNormal", 0, import_random<drawn_normally>},
      {"RandomNormalLike", 1, import_random_like<drawn_normally>},
      {"RandomUniform", 0, import_random<drawn_uniformly>},
      {"RandomUniformLike", 1, import_random_like<drawn_uniformly>},
  };
}

}  // namespace frit::impl::onnx
