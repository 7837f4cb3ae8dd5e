// Discrete Fourier transforms, as small matrix products, and the ops of signal processing on them.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

// These four are NumPy's. `x` is a float or a complex number. It is cut or padded with zeros to
// suit `length`, the number of samples. The inverses divide by that number.
[[nodiscard]] Value fft(Value x, int64_t axis, const std::optional<Expr>& length);
[[nodiscard]] Value ifft(Value x, int64_t axis, const std::optional<Expr>& length);
/// The first `length / 2 + 1` frequencies of a real `x`. The others are their conjugates.
[[nodiscard]] Value rfft(Value x, int64_t axis, const std::optional<Expr>& length);
/// The real signal that has those. Without a `length`, it has an even number of samples.
[[nodiscard]] Value irfft(Value x, int64_t axis, const std::optional<Expr>& length);

struct Framing {
  Expr size;
  Expr step;
  std::optional<Value> window;  ///< Real, of shape [size]. It multiplies each frame.
  bool is_one_sided = false;    ///< Each frame gets an `rfft` in place of an `fft`.
};

/// The short-time Fourier transform: [..., samples] gives [..., frames, frequencies].
[[nodiscard]] Value stft(Value signal, const Framing& framing);

struct MelBands {
  Expr count;
  Expr length;  ///< The samples of the transform whose frequencies are weighted.
  double sample_rate = 0;
  double low = 0;  ///< The range of all the bands, in hertz.
  double high = 0;
};

/// ONNX's triangular filters on the mel scale, as [length / 2 + 1, count].
[[nodiscard]] Value mel_filters(Graph& graph, const MelBands& bands, DType type);

}  // namespace frit::impl::ops
