#include "lower/simt/matrix/product.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/lane_operators.hpp"
#include "math/conversions.hpp"

namespace frit::impl::simt {
namespace {

using tile::Kernel;
using tile::ValueId;

constexpr int kTf32MantissaBits = 10;

/// Whether every value of the integer or float type `from` is one of `to`.
bool holds_exactly(DType from, DType to) {
  if (from == to) return true;
  if (from == DType::Bool || bit_width(from) >= bit_width(to)) return false;
  if (is_integer(to)) {
    return is_integer(from) && (is_signed_integer(to) || !is_signed_integer(from));
  }
  if (!has_arithmetic(to) || !is_float(to)) return false;
  if (is_integer(from)) return bit_width(from) <= info(to).mantissa_bits + 1;
  // Scales that are powers of two have the range of f32, and go below its normal numbers.
  return info(from).specials != Specials::PowerOfTwo || !is_narrow_float(to);
}

/// `id` before the casts that changed no value.
ValueId unwidened(const Kernel& kernel, ValueId id) {
  while (kernel[id].op() == Op::Cast) {
    const ValueId source = kernel[id].operands.front();
    if (!holds_exactly(kernel[source].type, kernel[id].type)) break;
    id = source;
  }
  return id;
}

NarrowFormat format_of(DType operand) {
  if (operand == DType::F32) return NarrowFormat::TF32;
  return operand == DType::BF16 ? NarrowFormat::BF16 : NarrowFormat::F16;
}

/// How a unit serves a request. Greater is better.
struct Fit {
  int depth = 0;
  int exact_factors = 0;
  int unconverted_factors = 0;
  int range = 0;

  auto operator<=>(const Fit&) const = default;
};

class UnitChooser {
 public:
  UnitChooser(const Problem& problem, const ProductRequest& request)
      : problem_(problem),
        kernel_(problem.kernel),
        request_(request),
        sources_{unwidened(kernel_, request.operands[kLeft]),
                 unwidened(kernel_, request.operands[kRight])} {}

  [[nodiscard]] Product with_multiply_adds() const {
    return product_on(multiply_add_unit(kernel_[request_.dot].type, problem_.gpu.wave_size));
  }

  [[nodiscard]] Product best() const {
    Product chosen = with_multiply_adds();
    Fit best_fit;
    for (const MatrixInstruction& instruction : problem_.gpu.matrix_instructions) {
      const Unit unit = unit_of(instruction);
      if (const std::optional<Fit> fit = fit_of(unit); fit > best_fit) {
        best_fit = *fit;
        chosen = product_on(unit);
      }
    }
    return chosen;
  }

 private:
  [[nodiscard]] DType source_type(int side) const { return kernel_[sources_.at(side)].type; }

  [[nodiscard]] bool is_exact(int side, DType operand) const {
    const DType source = source_type(side);
    if (operand != DType::F32) return holds_exactly(source, operand);
    return source != DType::F32 && holds_exactly(source, operand) &&
           (is_float(source) || bit_width(source) <= kTf32MantissaBits);
  }

  [[nodiscard]] bool may_round(int side, DType operand) const {
    if (source_type(side) != DType::F32 || !is_float(operand) || !has_arithmetic(operand)) {
      return false;
    }
    const auto& dot = kernel_[request_.dot].as<inst::Dot>();
    if (permits_narrowing(problem_.fpmath, format_of(operand))) return true;
    if (dot.permits_tf32 && format_of(operand) == NarrowFormat::TF32) return true;
    // The weights of a softmax may be rounded as their sum is.
    return side == kLeft && operand == source_type(kRight) && dot.rounded_to == operand;
  }

  [[nodiscard]] std::optional<Fit> fit_of(const Unit& unit) const {
    if (unit.sum != kernel_[request_.dot].type) return std::nullopt;
    Fit fit{.depth = unit.depth(), .range = info(unit.types[kLeft]).exponent_bias};
    for (const int side : {kLeft, kRight}) {
      if (is_exact(side, unit.types.at(side))) {
        ++fit.exact_factors;
        if (source_type(side) == unit.types.at(side)) ++fit.unconverted_factors;
      } else if (!may_round(side, unit.types.at(side))) {
        return std::nullopt;
      }
    }
    return fit;
  }

  [[nodiscard]] Product product_on(const Unit& unit) const {
    Product product{.dot = request_.dot, .unit = unit};
    for (const int side : {kLeft, kRight}) {
      const DType type = unit.types.at(side);
      const bool is_tf32 = unit.instruction && type == DType::F32;
      product.factors.at(side) = {sources_.at(side), type, is_tf32 && !is_exact(side, type)};
    }
    return product;
  }

  const Problem& problem_;
  const Kernel& kernel_;
  const ProductRequest& request_;
  std::array<ValueId, 2> sources_;
};

}  // namespace

lane::Value Factor::convert(lane::Value element, math::Features features) const {
  const lane::Value converted =
      element.element() == type ? element : math::convert(element, type, features);
  if (!rounds_to_tf32) return converted;
  // The unit drops the low bits, which would make every product too small.
  constexpr int kUnit = 1 << (23 - kTf32MantissaBits);
  const lane::Value rounded = (bitcast(converted, DType::U32) + (kUnit / 2)) & -kUnit;
  return select(is_nan(converted), NAN, bitcast(rounded, DType::F32));
}

std::vector<Product> choose_products(const Problem& problem,
                                     std::span<const ProductRequest> requests) {
  std::vector<Product> products;
  for (const ProductRequest& request : requests) {
    products.push_back(UnitChooser(problem, request).best());
  }
  const auto differs = [&](const Product& product) {
    return product.unit.sums != products.front().unit.sums;
  };
  if (std::ranges::none_of(products, differs)) return products;
  products.clear();
  for (const ProductRequest& request : requests) {
    products.push_back(UnitChooser(problem, request).with_multiply_adds());
  }
  return products;
}

}  // namespace frit::impl::simt
