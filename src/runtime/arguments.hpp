// The tensors of a run beside what the signature says of them.
#pragma once

#include <span>
#include <string>

#include "runtime/program.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl {

struct Parameter {
  const TensorSpec& spec;
  bool is_output;
};

/// As in "input 'x'".
[[nodiscard]] inline std::string to_string(const Parameter& parameter) {
  return fmt::format("{} '{}'", parameter.is_output ? "output" : "input", parameter.spec.name);
}

/// One list: the inputs, then the outputs.
struct Arguments {
  const Signature& signature;
  std::span<const TensorRef> inputs;
  std::span<const TensorRef> outputs;

  [[nodiscard]] size_t size() const { return inputs.size() + outputs.size(); }

  [[nodiscard]] const TensorRef& operator[](size_t position) const {
    return position < inputs.size() ? inputs[position] : outputs[position - inputs.size()];
  }

  [[nodiscard]] Parameter parameter(size_t position) const {
    const size_t input_count = signature.inputs.size();
    if (position < input_count) return {.spec = signature.inputs[position], .is_output = false};
    return {.spec = signature.outputs[position - input_count], .is_output = true};
  }
};

[[noreturn]] void refuse_count(std::span<const TensorSpec> specs, size_t given,
                               std::string_view role);

/// Refuses a list of `given` tensors where `specs` are wanted. `role` is "input" or "output".
inline void check_count(std::span<const TensorSpec> specs, size_t given, std::string_view role) {
  if (given != specs.size()) refuse_count(specs, given, role);
}

}  // namespace frit::impl
