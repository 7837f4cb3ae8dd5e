// Inside this file a signal is real, and has the shape [rows..., parts, samples]. It has one part
// if its numbers are real, and two if they are complex. A product with a complex matrix is then one
// real contraction over the parts and the samples.
#include "ops/fourier.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The square of a position then fits in 64 bits.
constexpr int64_t kMaxFourierLength = int64_t{1} << 30;
/// Up to this length, one product with the whole matrix beats several passes.
constexpr int64_t kMaxDirectLength = 64;
/// Likewise for a length without small factors, where the other way is three longer transforms.
constexpr int64_t kMaxDirectPrime = 256;
/// The most elements that the matrices of a pass may have together, so that they stay in the cache.
constexpr int64_t kMaxTwiddledMatrices = 1 << 17;
/// A symbolic length has no known factors, so it is padded to a multiple of this.
constexpr int64_t kSymbolicBlock = 1024;

/// The sum over `j` of `x[j] * exp(sign * 2 pi i * j * k / length)`, for each frequency `k`.
struct Transform {
  Expr length;
  int sign = -1;
  Expr frequencies = length;  ///< How many are wanted, from the first.
  int parts = 2;              ///< 1 if only their real parts are wanted.
};

/// The cosine of `steps / period` turns and `quarters` quarter turns, in f64. The angle is reduced
/// in integers, so it is as accurate for any number of turns, and exact at each quarter turn.
Value cosine_of_turns(Value steps, const Expr& period, Value quarters) {
  const Value whole = full(steps.graph(), period, DType::I64, {});
  const Value fourths = map(Op::Rem, {steps, whole}) * 4;
  const Value nearest = ((fourths * 2) + whole) / (whole * 2);
  const Value angle = cast(fourths - (nearest * whole), DType::F64) / cast(whole, DType::F64) *
                      (std::numbers::pi / 2);
  const Value quadrant = (nearest + quarters) & 3;
  const Value wave = select(equals(quadrant & 1, 0), map(Op::Cos, {angle}), -map(Op::Sin, {angle}));
  return select(quadrant < 2, wave, -wave);
}

/// The signal `exp(sign * 2 pi i * steps / period)`, of `steps` of the shape [rows..., samples].
Value roots_of_unity(Value steps, const Expr& period, int sign, DType type) {
  const Value quarters = iota(steps.graph(), Expr::index(0, 2) * -sign, {2, 1});
  return cast(cosine_of_turns(unsqueeze(steps, {-2}), period, quarters), type);
}

/// `j * k`, for each `j` of `rows` and each `k` of `columns`.
Value products_of_positions(Graph& graph, const Expr& rows, const Expr& columns) {
  return unsqueeze(arange(graph, 0, rows, 1), {1}) * arange(graph, 0, columns, 1);
}

Expr sample_count(Value x) {
  return x.size(x.rank() - 1);
}

/// `x` with other sizes in place of its last `count` ones.
Value with_last_sizes(Value x, int count, const Shape& sizes) {
  Shape shape = x.shape();
  shape.resize(shape.size() - count);
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

/// `x` with its last axes in the `order`, which counts from the end.
Value with_last_axes(Value x, const Axes& order) {
  Axes all = axis_range(0, x.rank() - static_cast<int>(order.size()));
  all.insert(all.end(), order.begin(), order.end());
  return permute(x, all);
}

Value cut_or_padded(Value x, const Expr& samples) {
  return pad_axis(x, -1, 0, samples - sample_count(x));
}

/// The products of two signals. `factor` is complex.
Value signal_product(Value x, Value factor) {
  if (x.size(x.rank() - 2) == 1) return x * factor;
  const Value signs = cast(iota(x.graph(), (Expr::index(0, 2) * 2) - 1, {2, 1}), x.dtype());
  return (x * slice(factor, {-2, 0, 1})) + (flip(x, {-2}) * (slice(factor, {-2, 1, 2}) * signs));
}

/// The matrix of the transform, as [parts, frequencies, the parts and the samples of `x`].
Value matrix_for(Value x, const Transform& transform) {
  const Shape shape{transform.parts, transform.frequencies, x.size(x.rank() - 2), sample_count(x)};
  const Index index = identity_index(shape);
  // From one part to the other is a quarter turn.
  const Value quarters = iota(x.graph(), (index[2] - index[0]) * transform.sign, shape);
  const Value steps = iota(x.graph(), index[1] * index[3], shape);
  return cosine_of_turns(steps, transform.length, quarters);
}

/// One product with that matrix. `x` may lack its last samples, which count as 0.
Value direct_transform(Value x, const Transform& transform) {
  return contract(x, matrix_for(x, transform), {0, 2}, x.dtype());
}

/// Multiplies the signals `x` by `matrix`. Both start with `batch` axes that they share. The
/// signals are the columns of the product, so that its vectors run across them, and each pass reads
/// what the one before has written in order.
Value across_rows(Value matrix, Value x, int batch) {
  const Value sums = contract(matrix, x, {batch, 2}, x.dtype());
  return move_axis(move_axis(sums, batch, -1), batch, -1);
}

/// A small factor of `length` that leads to passes of much the same size, or 1 if there is none.
int64_t choose_radix(const Expr& length) {
  const double size = length.is_constant() ? estimate(length) : kSymbolicBlock;
  const double passes = std::ceil(std::log(size) / std::log(kMaxDirectLength));
  const double ideal = std::pow(size, 1 / passes);
  const auto distance = [&](int64_t radix) {
    return std::abs(std::log(static_cast<double>(radix) / ideal));
  };
  int64_t best = 1;
  for (int64_t radix = 2; radix <= kMaxDirectLength; ++radix) {
    const bool is_better = best == 1 || distance(radix) < distance(best);
    if (is_better && floor_mod(length, radix) == 0) best = radix;
  }
  return best;
}

Value chirp_transform(Value x, const Transform& transform);
Value mixed_radix_transform(Value x, const Transform& transform);

/// Multiplies [rows..., rest, 2, firsts] by the twiddle factors, and takes a transform of `rest`
/// samples for each of the first pass's frequencies. That gives [rows..., firsts, parts,
/// frequencies].
Value second_pass(Value x, int64_t radix, const Transform& transform) {
  const Expr length = transform.length * radix;
  const Shape shape{sample_count(x), transform.parts, transform.frequencies, 2, transform.length};
  if (element_count(shape).bounds().max > kMaxTwiddledMatrices ||
      transform.length.bounds().max > kMaxDirectLength) {
    const Value steps = products_of_positions(x.graph(), transform.length, sample_count(x));
    const Value turned =
        signal_product(x, roots_of_unity(steps, length, transform.sign, x.dtype()));
    return mixed_radix_transform(with_last_axes(turned, {-1, -2, -3}), transform);
  }
  // Each of these transforms gets a matrix of its own, which holds its twiddle factors too.
  const Index index = identity_index(shape);
  const Value steps = iota(x.graph(), (index[0] + (radix * index[2])) * index[4], shape);
  const Value quarters = iota(x.graph(), (index[3] - index[1]) * transform.sign, shape);
  const Value signals = move_axis(with_last_axes(x, {-2, -3, -1}), -1, 0);
  return move_axis(across_rows(cosine_of_turns(steps, length, quarters), signals, 1), 0, -3);
}

/// Completes such spectra of real signals to `radix` first frequencies. That of `length - k` is the
/// conjugate of that of `k`.
Value with_mirror_images(Value spectra, int64_t radix) {
  const Value images = flip(slice(spectra, {-3, 1, (radix + 1) / 2}), {-3, -1});
  const Value signs =
      cast(iota(spectra.graph(), 1 - (Expr::index(0, 2) * 2), {2, 1}), spectra.dtype());
  return concat(std::array{spectra, images * signs}, -3);
}

/// Cooley and Tukey's algorithm. With `length = radix * rest`, it takes `rest` transforms of
/// `radix` samples, multiplies them by roots of unity (the twiddle factors), and takes `radix`
/// transforms of `rest` samples. What is left of a symbolic length gets a direct transform.
Value mixed_radix_transform(Value x, const Transform& transform) {
  const Expr& length = transform.length;
  if (length.bounds().max <= kMaxDirectLength) return direct_transform(x, transform);
  const int64_t radix = choose_radix(length);
  if (radix == 1) {
    return length.as_constant().value_or(0) > kMaxDirectPrime ? chirp_transform(x, transform)
                                                              : direct_transform(x, transform);
  }
  const Expr rest = floor_div(length, radix);
  const Expr present = ceil_div(sample_count(x), rest);
  const Expr rows = present.is_constant() ? present : radix;  // The later ones hold only zeros.
  const Value grid = with_last_sizes(cut_or_padded(x, rows * rest), 1, {rows, rest});
  // Of the rows and `rest`, the longer becomes the last axis of the columns.
  const bool has_many_rows = x.rank() > 2 && estimate(x.size(x.rank() - 3)) >= estimate(rest);
  const int place = has_many_rows ? 0 : -3;
  const Value signals = move_axis(grid, -1, place);
  // The spectrum of a real signal is symmetric, so half of the first frequencies determine it.
  const bool is_mirrored =
      x.size(x.rank() - 2) == 1 && transform.parts == 2 && rest.bounds().max <= kMaxDirectLength;
  const Value matrix =
      matrix_for(signals, {radix, transform.sign, is_mirrored ? (radix / 2) + 1 : radix});
  const Value columns = move_axis(across_rows(matrix, signals, 0), place, -3);
  const Expr wanted = ceil_div(transform.frequencies, radix);
  Value spectra = second_pass(columns, radix,
                              {rest, transform.sign, is_mirrored ? rest : wanted, transform.parts});
  if (is_mirrored) spectra = cut_or_padded(with_mirror_images(spectra, radix), wanted);
  const Value joined = with_last_sizes(with_last_axes(spectra, {-2, -1, -3}), 2, {wanted * radix});
  return cut_or_padded(joined, transform.frequencies);
}

/// Bluestein's algorithm. Since `2jk = j^2 + k^2 - (k - j)^2`, a transform is a convolution with a
/// chirp. That may be padded to a length with small factors, and then takes three transforms.
Value chirp_transform(Value x, const Transform& transform) {
  Graph& graph = x.graph();
  const Expr least = transform.length + transform.frequencies - 1;
  const Expr padded =
      least.is_constant()
          ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least.constant_term())))
          : ceil_div(least, kSymbolicBlock) * kSymbolicBlock;
  const auto chirp = [&](Value positions, int sign) {
    return roots_of_unity(positions * positions, transform.length * 2, sign, x.dtype());
  };
  const auto times_chirp = [&](Value signal) {
    return signal_product(signal, chirp(arange(graph, 0, sample_count(signal), 1), transform.sign));
  };
  const Value positions = arange(graph, 0, padded, 1);
  const Value end = full(graph, padded, DType::I64, {});
  const Value is_ahead = positions < full(graph, transform.frequencies, DType::I64, {});
  const Value filter = chirp(select(is_ahead, positions, end - positions), -transform.sign);
  const Value response = mixed_radix_transform(filter, {padded}) / cast(end, x.dtype());
  const Value spectrum = signal_product(mixed_radix_transform(times_chirp(x), {padded}), response);
  const Value convolved = mixed_radix_transform(spectrum, {padded, 1, transform.frequencies});
  const Value sums = slice(times_chirp(convolved), {-2, 0, transform.parts});
  if (x.size(x.rank() - 2) != 1 || transform.parts == 1) return sums;
  // The frequencies of a real signal that are their own conjugates are exactly real.
  const Value doubled = arange(graph, 0, transform.frequencies, 1) * 2;
  const Value is_paired =
      (0 < doubled) & map(Op::Ne, {doubled, full(graph, transform.length, DType::I64, {})});
  const Value is_real_part = unsqueeze(arange(graph, 0, 2, 1), {1}) < 1;
  return select(is_real_part | is_paired, sums, constant(sums, 0));
}

/// The signal along `axis` of `x`, in the type that it computes in.
Value signal_along(Value x, int64_t axis) {
  const Value row = unsqueeze(swap_axes(widen(x, Operands::Analytic), axis, -1), {-2});
  return is_complex(x.dtype()) ? concat(std::array{real(row), imag(row)}, -2) : row;
}

/// The reverse, with the precision of `like`.
Value numbers_along(Value signal, int64_t axis, Value like) {
  const DType part = real_type(like.dtype());
  const Value first = pick(signal, -2, 0);
  if (signal.size(signal.rank() - 2) == 1) return swap_axes(cast(first, part), axis, -1);
  const Value numbers = map(Op::Complex, {first, pick(signal, -2, 1)});
  return swap_axes(cast(numbers, complex_type(part).value_or(numbers.dtype())), axis, -1);
}

/// Takes any length, and divides an inverse transform by it.
Value transformed(Value x, const Transform& transform) {
  const Expr& length = transform.length;
  const std::string message =
      fmt::format("the length {} of the transform is not in [1, {}]", length, kMaxFourierLength);
  require_nonnegative(x.graph(), length - 1, message);
  require_nonnegative(x.graph(), kMaxFourierLength - length, message);
  const Value used = cut_or_padded(x, min(sample_count(x), length));
  const bool needs_padding = !length.is_constant() && length.bounds().max > kMaxDirectPrime;
  const Value sums =
      needs_padding ? chirp_transform(used, transform) : mixed_radix_transform(used, transform);
  return transform.sign < 0 ? sums : sums / full(x.graph(), length, x.dtype(), {});
}

Value two_sided(Value x, int64_t axis, const std::optional<Expr>& length, int sign) {
  const Value signal = signal_along(x, axis);
  return numbers_along(transformed(signal, {length.value_or(sample_count(signal)), sign}), axis, x);
}

Expr one_sided_count(const Expr& length) {
  return floor_div(length, 2) + 1;
}

}  // namespace

Value fft(Value x, int64_t axis, const std::optional<Expr>& length) {
  return two_sided(x, axis, length, -1);
}

Value ifft(Value x, int64_t axis, const std::optional<Expr>& length) {
  return two_sided(x, axis, length, 1);
}

Value rfft(Value x, int64_t axis, const std::optional<Expr>& length) {
  require(!is_complex(x.dtype()), Status::InvalidDataType,
          "a one-sided transform needs a real signal, not {}", x.dtype());
  const Value signal = signal_along(x, axis);
  const Expr samples = length.value_or(sample_count(signal));
  return numbers_along(transformed(signal, {samples, -1, one_sided_count(samples)}), axis, x);
}

Value irfft(Value x, int64_t axis, const std::optional<Expr>& length) {
  const Value given = signal_along(x, axis);
  const Expr samples = length.value_or((sample_count(given) - 1) * 2);
  const Value half =
      cut_or_padded(given, max(min(sample_count(given), one_sided_count(samples)), 0));
  // A frequency also stands for its conjugate, unless it is its own.
  const Value doubled = arange(x.graph(), 0, sample_count(half), 1) * 2;
  const Value is_paired = (0 < doubled) & (doubled < full(x.graph(), samples, DType::I64, {}));
  const Value is_real_part = unsqueeze(arange(x.graph(), 0, half.size(x.rank() - 1), 1), {1}) < 1;
  const Value terms = select(is_paired, half * 2, select(is_real_part, half, constant(half, 0)));
  return numbers_along(transformed(terms, {samples, 1, samples, 1}), axis, x);
}

Value stft(Value signal, const Framing& framing) {
  require_nonnegative(signal.graph(), framing.size - 1,
                      fmt::format("the size {} of a frame is not positive", framing.size));
  Value frames = windows(widen(signal, Operands::Analytic), -1, framing.size, framing.step, 1);
  if (const std::optional<Value> window = framing.window) {
    require(window->rank() == 1, Status::InvalidShape, "the window has shape {}, not [{}]",
            window->shape(), framing.size);
    require_equal(signal.graph(), window->size(0), framing.size);
    frames = frames * broadcast(cast(widen(*window), frames.dtype()), frames.shape());
  }
  const Value spectra = (framing.is_one_sided ? rfft : fft)(frames, -1, framing.size);
  return cast(spectra, complex_type(real_type(signal.dtype())).value_or(spectra.dtype()));
}

Value mel_filters(Graph& graph, const MelBands& bands, DType type) {
  require(bands.sample_rate > 0 && 0 <= bands.low && bands.low <= bands.high &&
              bands.high <= bands.sample_rate / 2,
          Status::InvalidArguments,
          "the range from {} to {} Hz is not within half the rate of {} Hz", bands.low, bands.high,
          bands.sample_rate);
  require_nonnegative(
      graph, min(bands.count, bands.length - 1),
      fmt::format("there cannot be {} bands of {} samples", bands.count, bands.length));
  // A pitch in mels is proportional to log(1 + hertz / kCorner).
  constexpr double kCorner = 700;
  const auto number = [&](const Expr& size) { return full(graph, size, DType::F64, {}); };
  const auto counting = [&](const Expr& first, const Expr& count) {
    return cast(arange(graph, first, first + count, 1), DType::F64);
  };
  const double range = std::log((kCorner + bands.high) / (kCorner + bands.low));
  const auto bins = [&](int first) {
    const Value growth = exp(counting(first, bands.count) * range / number(bands.count + 2));
    const Value hertz = (growth * (kCorner + bands.low)) - kCorner;
    return map(Op::Floor, {hertz * number(bands.length + 1) / bands.sample_rate});
  };
  const Value bin = unsqueeze(counting(0, one_sided_count(bands.length)), {1});
  const Value peak = bins(1);
  const Value foot = select(bin < peak, bins(0), bins(2));
  const Value distance = abs(bin - peak);
  const Value width = abs(foot - peak);
  const Value slope = select(distance < width, (width - distance) / width, constant(bin, 0));
  return cast(select(equals(distance, 0), constant(bin, 1), slope), type);
}

}  // namespace frit::impl::ops
