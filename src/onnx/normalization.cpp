#include "ops/normalization.hpp"

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

constexpr double kUsualEpsilon = 1e-5;

Value hardmax(Value x, int64_t axis) {
  const Value best = unsqueeze(reduce(Reduction::ArgMax, x, {axis}), {axis});
  return cast(map(Op::Eq, {best, coordinates_along(x.graph(), x.shape(), axis)}), x.dtype());
}

/// Before opset 13, these work on `axis` and all later axes together.
template <Value (*Function)(Value, int64_t)>
Values import_softmax(Use& use) {
  const Value x = use[0];
  if (use.opset() >= 13) return {Function(x, use.integer("axis", -1))};
  const Shape shape = x.shape();
  const int axis = resolve_axis(use.integer("axis", 1), x.rank());
  Shape rows(shape.begin(), shape.begin() + axis);
  rows.push_back(element_count(std::span(shape).subspan(axis)));
  return {reshape(Function(reshape(x, rows), -1), shape)};
}

/// The operand `position`, in the type that the norm of operand 0 computes in.
std::optional<Value> norm_parameter(Use& use, size_t position) {
  if (!use.optional(position)) return std::nullopt;
  return cast(use[position], compute_type(use[0].dtype()));
}

Affine affine_of(Use& use) {
  return {norm_parameter(use, 1), norm_parameter(use, 2)};
}

Values import_layer_norm(Use& use) {
  const Normalized norm = layer_norm(use[0], use.integer("axis", -1), affine_of(use),
                                     use.real("epsilon", kUsualEpsilon));
  const DType statistics = use.type("stash_type").value_or(DType::F32);
  return {norm.result, cast(norm.mean, statistics), cast(norm.inverse_deviation, statistics)};
}

Values import_rms_norm(Use& use) {
  use.ignore({"stash_type"});
  const Value result = rms_norm(widen(use[0]), use.integer("axis", -1), affine_of(use),
                                use.real("epsilon", kUsualEpsilon));
  return {cast(result, use[1].dtype())};
}

Values import_instance_norm(Use& use) {
  const Value x = use.ranked(0, 2);
  return {group_norm(x, x.size(1), affine_of(use), use.real("epsilon", kUsualEpsilon)).result};
}

Values import_group_norm(Use& use) {
  use.ignore({"stash_type"});
  require(use.opset() >= 21, Status::Unimplemented, "its form before opset 21 is not supported");
  return {group_norm(use[0], use.integer("num_groups"), affine_of(use),
                     use.real("epsilon", kUsualEpsilon))
              .result};
}

Values import_batch_norm(Use& use) {
  use.ignore({"is_test"});
  require(use.flag("spatial", true), Status::Unimplemented, "'spatial' must be 1");
  const Value x = use.ranked(0, 2);
  const double epsilon = use.real("epsilon", kUsualEpsilon);
  const double momentum = use.real("momentum", 0.9);
  const Value old_mean = cast(use[3], compute_type(x.dtype()));
  const Value old_variance = cast(use[4], compute_type(x.dtype()));
  if (!use.flag("training_mode")) {
    return {batch_norm(x, old_mean, old_variance, affine_of(use), epsilon)};
  }
  Axes others = axis_range(0, x.rank());
  others.erase(others.begin() + 1);
  const Value center = mean(widen(x), others);
  const Value spread = variance(widen(x), others, 0);
  const auto running = [&](Value old, Value now) {
    return cast((old * momentum) + (now * (1 - momentum)), use[3].dtype());
  };
  return {batch_norm(x, center, spread, affine_of(use), epsilon), running(old_mean, center),
          running(old_variance, spread)};
}

Values import_mean_variance_norm(Use& use) {
  const Value x = widen(use[0]);
  Axes axes = use.list("axes", Axes{0, 2, 3});
  if (axes.empty()) axes = axis_range(0, x.rank());
  const Value deviation = standard_deviation(x, axes, 0) + use.real("epsilon", 1e-9);
  return {cast((x - unsqueeze(mean(x, axes), axes)) / unsqueeze(deviation, axes), use[0].dtype())};
}

Values import_lp_norm(Use& use) {
  const Value x = widen(use[0]);
  const Axes axes{use.integer("axis", -1)};
  const Value norm =
      unsqueeze(vector_norm(x, axes, static_cast<double>(use.integer("p", 2))), axes);
  return {cast(select(equals(norm, 0), constant(x, 0), x / norm), use[0].dtype())};
}

Values import_lrn(Use& use) {
  const Value x = widen(use.ranked(0, 2));
  const int64_t size = use.integer("size");
  require(size > 0, Status::InvalidGraphOp, "'size' is {}", size);
  const Value squares = pad_axis(x * x, 1, (size - 1) / 2, size / 2);
  const Value level =
      use.real("bias", 1) + (mean(windows(squares, 1, size, 1, 1), {-1}) * use.real("alpha", 1e-4));
  return {cast(x / pow(level, constant(x, use.real("beta", 0.75))), use[0].dtype())};
}

}  // namespace

OpRows normalization_ops() {
  return {
      {"BatchNormalization", 5, import_batch_norm},
      {"GroupNormalization", 3, import_group_norm, "From opset 21"},
      {"Hardmax", 1, import_softmax<hardmax>},
      {"InstanceNormalization", 3, import_instance_norm},
      {"LRN", 1, import_lrn},
      {"LayerNormalization", 3, import_layer_norm},
      {"LogSoftmax", 1, import_softmax<precise_log_softmax>},
      {"LpNormalization", 1, import_lp_norm},
      {"MeanVarianceNormalization", 1, import_mean_variance_norm},
      {"RMSNormalization", 2, import_rms_norm},
      {"Softmax", 1, import_softmax<softmax>},
  };
}

}  // namespace frit::impl::onnx
