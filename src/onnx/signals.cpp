// Fourier transforms. ONNX gives a number as a last axis of its one or two parts.
#include "onnx/table.hpp"
#include "ops/conversions.hpp"
#include "ops/elementwise.hpp"
#include "ops/fourier.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

Value numbers_of_parts(Use& use, Value x) {
  const int64_t parts = use.static_size(x, x.rank() - 1);
  require(parts == 1 || parts == 2, Status::InvalidShape,
          "the signal has shape {}, whose last size is neither 1 nor 2", x.shape());
  const Value first = pick(widen(x), -1, 0);
  return parts == 1 ? first : map(Op::Complex, {first, pick(widen(x), -1, 1)});
}

Value parts_of_numbers(Value x, DType type) {
  return cast(is_complex(x.dtype()) ? pair_up(real(x), imag(x)) : unsqueeze(x, {-1}), type);
}

std::optional<Expr> optional_size(Use& use, size_t position) {
  return use.optional(position) ? std::optional(use.size(use[position])) : std::nullopt;
}

Values import_dft(Use& use) {
  const Value x = use.ranked(0, 2);
  int64_t given = use.opset() < 20 ? use.integer("axis", 1) : -2;
  if (use.optional(2)) given = use.number(use[2]).cast(DType::I64).to_int();
  const int axis = resolve_axis(given, x.rank());
  require(axis < x.rank() - 1, Status::InvalidShape, "axis {} holds the parts of the numbers",
          given);
  const bool is_one_sided = use.flag("onesided");
  const auto forward = is_one_sided ? rfft : fft;
  const auto inverse = is_one_sided ? irfft : ifft;
  const auto transform = use.flag("inverse") ? inverse : forward;
  return {parts_of_numbers(transform(numbers_of_parts(use, x), axis, optional_size(use, 1)),
                           x.dtype())};
}

Values import_stft(Use& use) {
  // PyTorch exports a real signal without its last axis, and onnxruntime accepts that.
  const Value x = use.ranked(0, 2, 3);
  const Value signal = x.rank() == 2 ? widen(x) : numbers_of_parts(use, x);
  const Expr usual = use.optional(2) ? use.ranked(2, 1, 1).size(0) : signal.size(1);
  const Framing framing{optional_size(use, 3).value_or(usual), use.size(use[1]), use.optional(2),
                        use.flag("onesided", true)};
  return {parts_of_numbers(stft(signal, framing), x.dtype())};
}

Values import_mel_weight_matrix(Use& use) {
  const auto number = [&](size_t position) { return use.number(use[position]).to_double(); };
  const MelBands bands{use.size(use[0]), use.size(use[1]), number(2), number(3), number(4)};
  return {mel_filters(use.graph(), bands, use.type("output_datatype").value_or(DType::F32))};
}

}  // namespace

OpRows signal_ops() {
  return {
      {"DFT", 3, import_dft},
      {"MelWeightMatrix", 5, import_mel_weight_matrix},
      {"STFT", 4, import_stft},
  };
}

}  // namespace frit::impl::onnx
