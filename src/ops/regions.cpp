// Values here broadcast to [regions, channels, 2 axes within a bin, 2 axes of the bins].
#include "ops/regions.hpp"

#include <array>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/sampling.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kRegionRank = 6;
constexpr int kFirstAxisInBin = 2;
constexpr int kFirstAxisOfBins = 4;
constexpr int64_t kUsualStepsInBin = 2;

/// 0, 1, ... along `axis`, in the type of `like`.
Value counting_along(Value like, int axis, const Expr& count) {
  Shape shape(kRegionRank, 1);
  shape[axis] = count;
  return cast(coordinates_along(like.graph(), shape, axis), like.dtype());
}

/// The boxes along one axis of the images, in pixels.
struct Extent {
  int axis = 0;  ///< 0 for the rows, and 1 for the columns.
  Value start;
  Value end;
  Expr pixels;
  Expr bins;

  [[nodiscard]] Value number(const Expr& size) const {
    return full(start.graph(), size, start.dtype(), {});
  }
  [[nodiscard]] Value bin_positions() const {
    return counting_along(start, kFirstAxisOfBins + axis, bins);
  }
  /// 0, 1, ... within a bin, up to the greatest of the `counts`, but at most up to `bound`.
  [[nodiscard]] Value steps_for(Value counts, const Expr& bound) const {
    const Value most = reduce(Reduction::Max, fmax(counts, number(1)), axis_range(0, kRegionRank));
    const Value needed = cast(fmin(fmax(most, number(1)), number(bound)), DType::I64);
    const Expr length = measure(needed, {.name = "in_bin", .hint = kUsualStepsInBin});
    return counting_along(start, kFirstAxisInBin + axis, length);
  }
};

std::array<Extent, 2> extents_of(Value x, const Regions& regions) {
  require(x.rank() == 4 && regions.boxes.rank() == 2 && regions.images.rank() == 1,
          Status::InvalidShape, "the images, the boxes and their positions need 4, 2 and 1 axes");
  require(is_integer(regions.images.dtype()), Status::InvalidDataType,
          "the positions of the images are {}, not integers", regions.images.dtype());
  require(regions.bins.size() == 2, Status::InvalidShape, "the grid has shape {}, not 2 axes",
          regions.bins);
  require_nonnegative(x.graph(), min(regions.bins[0], regions.bins[1]) - 1,
                      fmt::format("the grid has shape {}, which is not positive", regions.bins));
  require_equal(x.graph(), regions.boxes.size(1), 4);
  const auto side = [&](int position) {
    return unsqueeze(widen(pick(regions.boxes, 1, position)), axis_range(1, kRegionRank)) *
           regions.scale;
  };
  return {Extent{0, side(1), side(3), x.size(2), regions.bins[0]},
          Extent{1, side(0), side(2), x.size(3), regions.bins[1]}};
}

/// The samples of the bins along one axis.
struct BinSamples {
  Value coordinates;
  Value count;    ///< For each bin, with those outside the image.
  Value is_used;  ///< The others are 0.
};

BinSamples samples_of(const Extent& extent, const BinSampling& sampling) {
  const double shift = sampling.is_half_pixel ? 0.5 : 0;
  const Value start = extent.start - shift;
  const Value length = extent.end - shift - start;
  const Value one = extent.number(1);
  const Value bin =
      (sampling.is_half_pixel ? length : map(Op::Max, {length, one})) / extent.number(extent.bins);
  const Value origin = start + (extent.bin_positions() * bin);
  const Value count = sampling.samples > 0 ? extent.number(sampling.samples) : map(Op::Ceil, {bin});
  Value steps = counting_along(start, kFirstAxisInBin + extent.axis, sampling.samples);
  if (sampling.samples == 0) {
    // A box may be far larger than the image. Its samples are more than half a pixel apart, so
    // these cover all that lie inside, and some to either side.
    constexpr int64_t kMargin = 2;
    const Value skipped = map(Op::Floor, {(-1 - origin) * count / bin}) - kMargin;
    const Value first = fmax(fmin(skipped, count - 1), extent.number(0));
    steps = first + extent.steps_for(count - first, (extent.pixels + 1 + (2 * kMargin)) * 2);
    // Repeating the last sample does not change a maximum.
    if (sampling.takes_maximum) steps = map(Op::Min, {steps, map(Op::Max, {count, one}) - 1});
  }
  const Value at = origin + ((steps + 0.5) * bin / count);
  return {at, fmax(count, one),
          (steps < count) & (-1 <= at) & (at <= extent.number(extent.pixels))};
}

/// Halves round away from zero.
Value nearest_whole(Value x) {
  const Value whole = map(Op::Trunc, {x});
  return select(abs(x - whole) < 0.5, whole, whole + sign(x));
}

/// The pixels of the bins along one axis. A short bin repeats its last.
struct BinPixels {
  Value positions;
  Value has_any;
};

BinPixels pixels_of(const Extent& extent) {
  const Value start = nearest_whole(extent.start);
  const Value zero = extent.number(0);
  const Value length = fmax(nearest_whole(extent.end) - start + 1, extent.number(1));
  const Value bin = length / extent.number(extent.bins);
  const auto edge = [&](Op rounding, Value position) {
    return fmin(fmax(map(rounding, {position * bin}) + start, zero), extent.number(extent.pixels));
  };
  const Value first = edge(Op::Floor, extent.bin_positions());
  const Value end = edge(Op::Ceil, extent.bin_positions() + 1);
  const Value at = map(Op::Min, {first + extent.steps_for(end - first, extent.pixels), end - 1});
  return {cast(map(Op::Max, {at, zero}), DType::I64), first < end};
}

}  // namespace

Value roi_align(Value x, const Regions& regions, const BinSampling& sampling) {
  require(sampling.samples >= 0, Status::InvalidArguments, "a bin cannot have {} samples",
          sampling.samples);
  const auto [rows, columns] = extents_of(x, regions);
  const BinSamples down = samples_of(rows, sampling);
  const BinSamples across = samples_of(columns, sampling);
  const Reduction reduction = sampling.takes_maximum ? Reduction::Max : Reduction::Sum;
  const Value samples = samples_at(widen(x), cast(regions.images, DType::I64),
                                   std::array{down.coordinates, across.coordinates},
                                   {.outside = Outside::Border}, info(reduction).step.value());
  const Axes in_bin{kFirstAxisInBin, kFirstAxisInBin + 1};
  const Value pooled = reduce(
      reduction, select(down.is_used & across.is_used, samples, constant(samples, 0)), in_bin);
  if (sampling.takes_maximum) return cast(pooled, x.dtype());
  const Value count = cast(down.count * across.count, pooled.dtype());
  return cast(pooled / (count.rank() == 0 ? count : squeeze(count, in_bin)), x.dtype());
}

Value roi_max_pool(Value x, const Regions& regions) {
  const auto [rows, columns] = extents_of(x, regions);
  const BinPixels down = pixels_of(rows);
  const BinPixels across = pixels_of(columns);
  const Value pixels =
      pixels_at(x, cast(regions.images, DType::I64), std::array{down.positions, across.positions});
  const Axes in_bin{kFirstAxisInBin, kFirstAxisInBin + 1};
  return select(squeeze(down.has_any & across.has_any, in_bin),
                reduce(Reduction::Max, pixels, in_bin), constant(x, 0));
}

}  // namespace frit::impl::ops
