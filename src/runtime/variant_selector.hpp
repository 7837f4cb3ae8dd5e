// How a run finds the executable that serves it. Only the compiler has an implementation.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executable.hpp"

namespace frit::impl {

/// The arguments that a variant is selected by.
struct Call {
  using Reader = std::function<std::vector<std::byte>(const TensorRef& input)>;

  std::span<const TensorRef> inputs;
  std::span<const NamedSize> named;
  /// Gives the elements of an input, row-major. It is null if no `data` may be looked at.
  const Reader* read = nullptr;
};

class VariantSelector {
 public:
  virtual ~VariantSelector() = default;

  /// The executable that is to run `call`, which may have to be compiled now. A call that none
  /// serves is an `Error`, or gets an executable that will refuse it.
  [[nodiscard]] virtual std::shared_ptr<const Executable> select(const Call& call) const = 0;
  /// One whose outputs are like those of `select`, but which may be planned for other sizes.
  [[nodiscard]] virtual std::shared_ptr<const Executable> select_general(
      const Call& call) const = 0;
  /// The bytes of constants and packed weights that the variants keep, besides the first one's.
  [[nodiscard]] virtual int64_t held_bytes() const = 0;
};

}  // namespace frit::impl
