#include "accuracy/samples.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>

namespace frit::impl::accuracy {
namespace {

template <class Float>
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : random_(seed) {}

  Float number() {
    switch (random_() % 8) {
      case 0: return std::bit_cast<Float>(static_cast<Bits>(random_()));
      case 1: return with_exponent_between(-30, 30);
      case 2: return with_exponent_between(kLeastExponent, Limits::min_exponent + 1);
      case 3: return static_cast<Float>(within(kLeastExponent));  // Where exponentials end.
      case 4: return static_cast<Float>(within(30));
      case 5: return 1 + with_exponent_between(-Limits::digits, 0);
      case 6: return near_quarter_turn();
      default: return with_exponent_between(-4, 2);
    }
  }

  /// Mostly one that keeps the power within range, and half of the time a whole one.
  Float exponent_for(Float base) {
    if (random_() % 4 == 0) return number();
    const double exponent = within(kLeastExponent) / std::log2(std::fabs(base));
    return static_cast<Float>(random_() % 2 == 0 ? exponent : std::round(exponent));
  }

 private:
  using Limits = std::numeric_limits<Float>;
  using Bits = std::conditional_t<std::is_same_v<Float, float>, uint32_t, uint64_t>;
  static constexpr int kLeastExponent = Limits::min_exponent - Limits::digits - 1;

  /// Uniform between `bound` and its negative.
  double within(double bound) {
    return static_cast<double>(static_cast<int64_t>(random_())) * 0x1p-63 * bound;
  }

  Float with_exponent_between(int low, int high) {
    const int exponent = low + static_cast<int>(random_() % (high - low));
    const double fraction = within(1);
    return static_cast<Float>(std::ldexp(fraction + std::copysign(1, fraction), exponent));
  }

  Float near_quarter_turn() {
    const long double quarters = std::round(with_exponent_between(0, 24));
    return static_cast<Float>(quarters * std::numbers::pi_v<long double> / 2);
  }

  std::mt19937_64 random_;
};

}  // namespace

template <class Float>
void draw_samples(Op op, uint64_t seed, std::span<Float> x, std::span<Float> y) {
  Sampler<Float> sampler(seed);
  for (Float& value : x) value = sampler.number();
  if (info(op).arity == 1) return;
  for (size_t i = 0; i < x.size(); ++i) {
    y[i] = op == Op::Pow ? sampler.exponent_for(x[i]) : sampler.number();
  }
}

template void draw_samples(Op, uint64_t, std::span<float>, std::span<float>);
template void draw_samples(Op, uint64_t, std::span<double>, std::span<double>);

}  // namespace frit::impl::accuracy
