#include "ops/resizing.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ops/conversions.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The positions in f32 are accurate to a few parts in 2^24, which is well within one in this many.
constexpr int64_t kPositionPrecision = 1 << 20;

/// What each result along one axis reads. All three have the shape [results, taps].
struct Taps {
  Value pixels;  ///< As i64, inside the axis.
  Value weights;
  /// Where the rows are of unequal lengths, the taps that count. A weight of 0 cannot stand in for
  /// that, since it would turn an infinity into NaN.
  std::optional<Value> counts;
};

Value weighted_sum(Value x, int axis, const Taps& taps) {
  const Value samples = slices_at(x, taps.pixels, axis);
  const auto spread = [&](Value table) { return broadcast_from(table, samples.shape(), axis); };
  Value terms = samples * spread(cast(taps.weights, x.dtype()));
  if (taps.counts) terms = select(spread(*taps.counts), terms, constant(x, 0));
  return reduce(Reduction::Sum, terms, {axis + 1});
}

/// A ratio of sizes.
struct Ratio {
  Expr numerator;
  Expr denominator;
};

/// The resizing of one axis.
class AxisResizer {
 public:
  /// Positions and weights are computed in `type`.
  AxisResizer(Graph& graph, ResizedAxis entry, const Resizing& resizing, DType type)
      : graph_(graph), entry_(std::move(entry)), resizing_(resizing), type_(type) {}

  [[nodiscard]] Value forward(Value x) const {
    if (const std::optional<int64_t> copies = exact_copies()) {
      Shape shape = x.shape();
      shape[entry_.axis] = entry_.to;
      Index map = identity_index(shape);
      map[entry_.axis] = floor_div(map[entry_.axis], *copies);
      return view(x, shape, std::move(map));
    }
    if (resizing_.filter != Filter::Nearest) return weighted_sum(x, entry_.axis, taps());
    return slices_at(x, inside(nearest(positions())), entry_.axis);
  }

  [[nodiscard]] Value backward(Value gradient) const {
    if (const std::optional<int64_t> copies = exact_copies()) {
      Shape shape = gradient.shape();
      shape[entry_.axis] = entry_.from;
      shape.insert(shape.begin() + entry_.axis + 1, *copies);
      return reduce(Reduction::Sum, reshape(gradient, shape), {entry_.axis + 1});
    }
    return weighted_sum(gradient, entry_.axis, transposed(taps()));
  }

  /// For each result, whether it lies inside the image.
  [[nodiscard]] Value is_inside() const {
    return (0 <= positions()) & (positions() <= real(entry_.from - 1));
  }

 private:
  [[nodiscard]] Value real(const Expr& size) const { return full(graph_, size, type_, {}); }

  [[nodiscard]] Value number(double value) const {
    return full(graph_, Scalar::from_double(type_, value), {});
  }

  [[nodiscard]] Value counting(const Expr& count) const { return arange(graph_, 0, count, 1); }

  [[nodiscard]] Value scale() const {
    return entry_.scale ? number(*entry_.scale) : real(entry_.to) / real(entry_.from);
  }

  /// The distance between two results, in pixels.
  [[nodiscard]] Value step() const {
    return entry_.scale ? number(1 / *entry_.scale) : real(entry_.from) / real(entry_.to);
  }

  /// How often each pixel is repeated, if that is all. Only a power of two is sure not to round.
  [[nodiscard]] std::optional<int64_t> exact_copies() const {
    constexpr int64_t kMostCopies = 256;
    if (resizing_.filter != Filter::Nearest || entry_.is_cropped()) return std::nullopt;
    const Alignment alignment = resizing_.alignment;
    const bool rounds_down = resizing_.nearest == NearestMode::Floor ||
                             resizing_.nearest == NearestMode::CeilIfShrinking;
    const bool starts_at_edge =
        alignment == Alignment::Asymmetric || alignment == Alignment::PixelEdges;
    const bool is_centered =
        alignment == Alignment::HalfPixel && !rounds_down && resizing_.nearest != NearestMode::Ceil;
    if (!is_centered && !(starts_at_edge && rounds_down)) return std::nullopt;
    for (int64_t copies = 2; copies <= kMostCopies; copies *= 2) {
      const auto exact = static_cast<double>(copies);
      if (entry_.to == entry_.from * copies && entry_.scale.value_or(exact) == exact) return copies;
    }
    return std::nullopt;
  }

  /// For each of the result's coordinates `at`, where it lies in the image.
  [[nodiscard]] Value position_of(Value at) const {
    const Value from = real(entry_.from);
    const Value to = real(entry_.to);
    const Value gaps = real(max(entry_.to - 1, 1));
    const auto scaled = [&](Value x) { return resizing_.multiplies ? x * step() : x / scale(); };
    const auto in_f64 = [](Value x) { return cast(x, DType::F64); };
    switch (resizing_.alignment) {
      case Alignment::HalfPixel: return scaled(at + 0.5) - 0.5;
      case Alignment::Symmetric: {
        const Value offset = from / 2 * (1 - (to / (scale() * from)));
        return cast(in_f64(offset) + ((in_f64(at) + 0.5) / in_f64(scale())) - 0.5, type_);
      }
      case Alignment::HalfPixelOrFirst: return select(1 < to, scaled(at + 0.5) - 0.5, number(0));
      case Alignment::PixelEdges: return select(equals(scale(), 1), at, scaled(at + 0.5));
      case Alignment::Corners:
        return resizing_.multiplies ? at * ((from - 1) / gaps) : at * (from - 1) / gaps;
      case Alignment::Asymmetric: return scaled(at);
      case Alignment::Crop: {
        const Value start = number(entry_.crop_start);
        const Value end = number(entry_.crop_end);
        return select(1 < to, (start * (from - 1)) + (at * (end - start) * (from - 1) / gaps),
                      (start + end) * 0.5 * (from - 1));
      }
    }
    internal_error("unknown alignment");
  }

  [[nodiscard]] Value positions() const { return position_of(cast(counting(entry_.to), type_)); }

  [[nodiscard]] Value nearest(Value position) const {
    constexpr double kTieTolerance = 1e-6;  // A division can miss a tie by this much.
    const Value below = map(Op::Floor, {position});
    const Value above = map(Op::Ceil, {position});
    const Value past_tie = position - below - 0.5;
    switch (resizing_.nearest) {
      case NearestMode::PreferFloor: return select(past_tie <= kTieTolerance, below, above);
      case NearestMode::PreferCeil: return select(past_tie < -kTieTolerance, below, above);
      case NearestMode::Floor: return below;
      case NearestMode::Ceil: return above;
      case NearestMode::CeilIfShrinking: return select(scale() < 1, above, below);
    }
    internal_error("unknown nearest mode");
  }

  /// Whole `positions` as i64, or the nearer edge for those outside.
  [[nodiscard]] Value inside(Value positions) const {
    const Value whole = cast(positions, DType::I64);
    return clamp(whole, constant(whole, 0), full(graph_, entry_.from - 1, DType::I64, {}));
  }

  /// How far the filter reaches to either side, unless it is stretched.
  [[nodiscard]] int64_t radius() const { return resizing_.filter == Filter::Cubic ? 2 : 1; }

  /// What antialiasing multiplies the distances by.
  [[nodiscard]] Value narrowing() const {
    return resizing_.antialias ? map(Op::Min, {scale(), number(1)}) : number(1);
  }

  /// How many pixels to either side of a result can have a weight.
  [[nodiscard]] Expr reach() const {
    constexpr double kMostReach = 0x1p40;
    if (!resizing_.antialias) return radius();
    if (!entry_.scale) return max(ceil_div(radius() * entry_.from, max(entry_.to, 1)), radius());
    const double pixels = static_cast<double>(radius()) / std::min(*entry_.scale, 1.0);
    require(pixels < kMostReach, Status::InvalidShape, "a scale is {}", *entry_.scale);
    return static_cast<int64_t>(std::ceil(pixels));
  }

  [[nodiscard]] Taps taps() const {
    Value centers = unsqueeze(positions(), {1});
    if (resizing_.filter == Filter::Nearest) {
      return {inside(nearest(centers)), broadcast(number(1), centers.shape())};
    }
    if (resizing_.filter == Filter::Linear && !resizing_.antialias && !resizing_.excludes_outside) {
      centers = map(Op::Max, {centers, number(0)});  // The first pixel then comes out exactly.
    }
    const Value pixels =
        map(Op::Floor, {centers}) + cast(counting(2 * reach()), type_) + real(1 - reach());
    Value weights =
        filter_weight(abs(pixels - centers) * narrowing(), resizing_.filter, resizing_.cubic_slope);
    if (resizing_.excludes_outside) {
      weights = select((0 <= pixels) & (pixels < real(entry_.from)), weights, number(0));
    }
    if (resizing_.excludes_outside || resizing_.antialias) {
      const Value total = unsqueeze(reduce(Reduction::Sum, weights, {1}), {1});
      weights = weights / select(equals(total, 0), number(1), total);
    }
    if (!resizing_.antialias) return {inside(pixels), weights};
    return {inside(pixels), weights, cast(weights, DType::Bool)};
  }

  /// No less than the number of results for each pixel.
  [[nodiscard]] Ratio density() const {
    constexpr double kMostScale = 0x1p30;
    if (resizing_.alignment == Alignment::Corners) return {entry_.to - 1, max(entry_.from - 1, 1)};
    if (!entry_.scale) return {entry_.to, max(entry_.from, 1)};
    if (*entry_.scale > kMostScale) return {entry_.to, 1};
    return {static_cast<int64_t>(std::ceil(*entry_.scale * kPositionPrecision)),
            kPositionPrecision};
  }

  /// The most results that read one pixel.
  [[nodiscard]] Expr reader_count() const {
    auto [results, pixels] = density();
    // A size that is larger than its scale says has results past the image. All read the last
    // pixel.
    const Expr surplus = entry_.scale && resizing_.alignment != Alignment::Corners
                             ? max(entry_.to - floor_div(entry_.from * results, pixels), 0)
                             : 0;
    if (resizing_.antialias) results = max(results, pixels);
    const int64_t width = resizing_.filter == Filter::Nearest ? 1 : 2 * radius();
    const Expr margins = ceil_div(entry_.to * pixels, kPositionPrecision);
    return min(floor_div((width * results) + margins, pixels) + 1 + surplus, entry_.to);
  }

  /// For each pixel, the first of `count` consecutive results that include all which read it. It
  /// inverts the positions in f64, and leaves a margin for their rounding.
  [[nodiscard]] Value first_readers(const Expr& count) const {
    const AxisResizer exact(graph_, entry_, resizing_, DType::F64);
    const Value start = exact.position_of(exact.number(0));
    const Value spacing = exact.position_of(exact.number(1)) - start;
    const Value radius = exact.real(resizing_.filter == Filter::Nearest ? 0 : this->radius());
    const Value least = cast(counting(entry_.from), DType::F64) - (radius / exact.narrowing());
    const Value margin = exact.real(entry_.to) / (2.0 * kPositionPrecision);
    const Value first = cast(map(Op::Ceil, {((least - start) / spacing) - margin}), DType::I64);
    return clamp(first, constant(first, 0), full(graph_, entry_.to - count, DType::I64, {}));
  }

  /// The taps of the transposed matrix: for each pixel, the results that read it.
  [[nodiscard]] Taps transposed(const Taps& taps) const {
    const Expr count = reader_count();
    const Value readers = unsqueeze(first_readers(count), {1}) + counting(count);
    const auto of_readers = [&](Value table) { return slices_at(table, readers); };
    Value reads = map(Op::Eq, {of_readers(taps.pixels), unsqueeze(counting(entry_.from), {1, 2})});
    if (taps.counts) reads = reads & of_readers(*taps.counts);
    const Value weights = select(reads, of_readers(taps.weights), number(0));
    return {readers, reduce(Reduction::Sum, weights, {2}), any(reads, {2})};
  }

  Graph& graph_;
  ResizedAxis entry_;
  Resizing resizing_;
  DType type_;
};

/// The type that `x` is interpolated in, which holds each of its values.
DType weighing_type(Value x) {
  if (!is_integer(x.dtype())) return widen(x).dtype();
  return bit_width(x.dtype()) < 32 ? DType::F32 : DType::F64;
}

DType position_type(Value x, const Resizing& resizing) {
  return resizing.filter != Filter::Nearest && x.dtype() == DType::F64 ? DType::F64 : DType::F32;
}

/// Taps along the last axis are the slowest to read, so that axis is resized while the image is
/// small: the axes that shrink come first, in order, and then those that grow, from the last.
void order_by_cost(std::vector<ResizedAxis>& axes) {
  std::ranges::sort(axes, {}, [](const ResizedAxis& entry) {
    const bool grows = estimate(entry.to) > estimate(entry.from);
    return std::pair(grows, grows ? -entry.axis : entry.axis);
  });
}

}  // namespace

Value resize(Value x, std::vector<ResizedAxis> axes, const Resizing& resizing) {
  const DType type = x.dtype();
  const bool is_nearest = resizing.filter == Filter::Nearest;
  const auto along = [&graph = x.graph(), &resizing,
                      positions = position_type(x, resizing)](const ResizedAxis& entry) {
    return AxisResizer(graph, entry, resizing, positions);
  };
  order_by_cost(axes);
  if (!is_nearest) x = cast(x, weighing_type(x));
  for (const ResizedAxis& entry : axes) x = along(entry).forward(x);
  for (const ResizedAxis& entry : axes) {
    if (!entry.is_cropped()) continue;
    x = select(broadcast_from(along(entry).is_inside(), x.shape(), entry.axis), x,
               constant(x, resizing.outside));
  }
  if (is_nearest || !is_integer(type)) return cast(x, type);
  return saturating_cast(map(Op::Round, {x}), type);
}

Value resize_gradient(Value gradient, std::vector<ResizedAxis> axes, const Resizing& resizing) {
  const DType positions = position_type(gradient, resizing);
  order_by_cost(axes);
  Value x = widen(gradient);
  for (const ResizedAxis& entry : std::views::reverse(axes)) {
    x = AxisResizer(x.graph(), entry, resizing, positions).backward(x);
  }
  return cast(x, gradient.dtype());
}

}  // namespace frit::impl::ops
