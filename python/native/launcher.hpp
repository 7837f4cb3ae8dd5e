// All the work of one call of a compiled graph. frit/_native.pyi documents it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "exchange.hpp"

namespace frit::python {

/// The tensors of the framework that makes the calls.
struct Framework {
  TensorReader reader;
  nanobind::dict dtypes;  ///< The framework's own object for each of our types.
  /// Both take a shape, strides and a type.
  nanobind::callable allocate;
  nanobind::callable allocate_large;
  double large_bytes = 0;
};

class Launcher {
 public:
  Launcher(const graph& source, const engine& device, const compile_options& options,
           Framework framework);

  [[nodiscard]] int kernel_count() const { return executable_.kernel_count(); }
  [[nodiscard]] int64_t held_bytes() const { return executable_.held_bytes(); }
  [[nodiscard]] nanobind::list run(const nanobind::args& arguments) const;

 private:
  /// The call that makes one new output.
  struct Allocation {
    nanobind::callable allocate;
    nanobind::tuple arguments;
  };

  struct Plan {
    std::vector<int64_t> sizes;  ///< The value of each symbol.
    std::vector<Allocation> allocations;
  };

  [[nodiscard]] std::shared_ptr<const Plan> plan_for(std::span<const frit_buffer_t> inputs,
                                                     std::span<const frit_size_t> sizes) const;
  void launch(std::span<const frit_buffer_t> inputs, std::span<const frit_buffer_t> outputs,
              std::span<const frit_size_t> sizes) const;

  Framework framework_;
  executable executable_;
  stream stream_;
  std::span<const frit_symbol_t> symbols_;
  std::span<const frit_parameter_t> inputs_;
  std::span<const frit_parameter_t> outputs_;
  mutable std::shared_ptr<const Plan> last_plan_;  ///< The GIL guards it.
};

}  // namespace frit::python
