// Finds the values of a signature's symbols from the arguments of a run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program.hpp"
#include "runtime/tensor.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {

struct NamedSize {
  std::string_view name;
  int64_t value = 0;
};

using SizeValues = InlineArray<int64_t>;                 ///< By slot.
using KnownSizes = std::vector<std::optional<int64_t>>;  ///< By slot.

/// `evaluate`, with no call for a constant.
[[nodiscard]] inline int64_t value_of(const Expr& expr, std::span<const int64_t> sizes) {
  return expr.is_constant() ? expr.constant_term() : evaluate(expr, sizes);
}

[[nodiscard]] bool allows(const SizeSymbol& symbol, int64_t value);
/// The rule of `symbol` that `value` breaks, as in "at least 1".
[[nodiscard]] std::string broken_rule(const SizeSymbol& symbol, int64_t value);
/// For messages: the values of the symbols of `exprs`, as in " (n = 3)". It may be empty.
[[nodiscard]] std::string describe_values(const Signature& signature, std::span<const Expr> exprs,
                                          std::span<const int64_t> sizes);

/// A size that the run computes is bound to its hint. An output whose shape or strides have such a
/// size is *late*: they are checked only once the run knows them.
class SizeBinder {
 public:
  /// `signature` must outlast the binder.
  explicit SizeBinder(const Signature& signature);

  /// The sizes for which the tensors fit the signature, in type, shape and strides, and the symbols
  /// meet their bounds and the requirements. If there are none, that is an `Error`.
  /// Without `outputs`, only the inputs count. No `data` is looked at.
  ///
  /// An input may have other strides, if a copy with the signature's can stand in for it. Symbols
  /// that only such inputs determine are those of row-major copies.
  [[nodiscard]] SizeValues bind(std::span<const TensorRef> inputs,
                                std::span<const TensorRef> outputs,
                                std::span<const NamedSize> named) const;

  [[nodiscard]] bool is_late(size_t output) const {
    return layouts_[signature_.inputs.size() + output].is_late;
  }
  [[nodiscard]] bool has_late_outputs() const { return has_late_outputs_; }
  void check_late_output(size_t output, const TensorRef& tensor,
                         std::span<const int64_t> sizes) const;

  /// Whether `tensor` has the strides of the input, or after those the output, at `position`.
  [[nodiscard]] bool has_strides(size_t position, const TensorRef& tensor,
                                 std::span<const int64_t> sizes) const;

  /// The sizes that follow from `named`, and from the shapes of the inputs that are not null.
  [[nodiscard]] KnownSizes determine(std::span<const TensorRef* const> inputs,
                                     std::span<const NamedSize> named) const;
  /// Sizes for making inputs, from the shapes of those that are not null. A symbol that these leave
  /// open takes the allowed value nearest to its hint, or for a stride the row-major one.
  [[nodiscard]] SizeValues suggest(std::span<const TensorRef* const> inputs,
                                   std::span<const NamedSize> named) const;

 private:
  /// A size or a stride of a tensor that equals `scale * symbol + offset`.
  struct Equation {
    size_t tensor = 0;  ///< Among the inputs, then the outputs.
    size_t axis = 0;
    bool is_stride = false;
    int slot = 0;
    Expr scale;
    Expr offset;
    std::vector<int> needs;  ///< The slots that `scale` and `offset` use.
  };
  /// A size or a stride. Nearly all are a constant or one symbol, which take no call to evaluate.
  class Entry {
   public:
    explicit Entry(const Expr& expr);

    [[nodiscard]] int64_t value(std::span<const int64_t> sizes) const {
      return slot_ >= 0 ? sizes[slot_] : value_of(expr_, sizes);
    }

   private:
    Expr expr_;
    int slot_ = -1;
  };
  struct Axis {
    Entry size;
    Entry stride;
  };
  struct Layout {
    DType dtype = DType::F32;
    std::vector<Axis> axes;
    bool is_late = false;
  };
  class Solver;

  void add_equations(size_t tensor, std::span<const Expr> entries, bool is_stride);

  const Signature& signature_;
  std::vector<Layout> layouts_;      ///< Of the inputs, then the outputs.
  std::vector<Equation> equations_;  ///< Those of shapes come first.
  std::vector<bool> is_stride_;      ///< By slot: the stride of an input uses it, and no shape.
  bool has_late_outputs_ = false;
};

}  // namespace frit::impl
