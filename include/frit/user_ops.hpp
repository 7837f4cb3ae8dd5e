// Your own ops. Include frit/frit.hpp; docs/user-ops.md is the manual.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frit/dim.hpp"
#include "frit/tensor.hpp"

namespace frit {

struct tensor_type {
  frit::dtype dtype;
  std::vector<dim> shape;
};

/// The attributes of one use of an op. A single number is a list of one.
class op_attributes : public std::span<const frit_op_attribute_t> {
 public:
  using span::span;

  [[nodiscard]] bool has(std::string_view name) const { return find(name) != end(); }
  // One that is missing, or of another kind, is an `error`.
  [[nodiscard]] std::span<const int64_t> integers(std::string_view name) const {
    return get(name, &frit_op_attribute_t::integers, "integers");
  }
  [[nodiscard]] std::span<const double> reals(std::string_view name) const {
    return get(name, &frit_op_attribute_t::reals, "numbers");
  }
  [[nodiscard]] std::string_view text(std::string_view name) const {
    const std::span<const char> letters = get(name, &frit_op_attribute_t::text, "text");
    return {letters.data(), letters.size()};
  }

 private:
  [[nodiscard]] iterator find(std::string_view name) const {
    return std::ranges::find_if(*this, [&](const auto& each) { return each.name == name; });
  }
  template <class T>
  [[nodiscard]] std::span<const T> get(std::string_view name, const T* frit_op_attribute_t::* field,
                                       const std::string& kind) const {
    const auto found = find(name);
    if (found == end() || (*found).*field == nullptr) {
      detail::fail(frit_invalid_arguments,
                   "the op needs " + kind + " as its attribute '" + std::string(name) + "'");
    }
    return {(*found).*field, static_cast<size_t>(found->count)};
  }
};

/// Many threads may call the functions at once. What they throw reaches the caller as an `error`,
/// with the status of an `error` and else `frit_runtime_error`.
struct user_op {
  /// Gives the types of the results.
  std::function<std::vector<tensor_type>(std::span<const tensor_type> operands, op_attributes)>
      infer;
  /// Fills the results. The tensors are row-major, in the host's memory, and only lent.
  std::function<void(std::span<const tensor> operands, std::span<const tensor> results,
                     op_attributes)>
      run;
};

namespace detail {

template <class Callback>
frit_status_t status_of(const Callback& callback) noexcept {
#ifdef __cpp_exceptions
  try {
    callback();
  } catch (const error& failure) {
    return frit_op_fail(failure.status, failure.what());
  } catch (const std::exception& failure) {
    return frit_op_fail(frit_runtime_error, failure.what());
  } catch (...) {
    return frit_op_fail(frit_runtime_error, "an unknown exception");
  }
#else
  callback();
#endif
  return frit_success;
}

inline frit_status_t infer_user_op(void* context, frit_op_use_t* use) {
  return status_of([&] {
    std::vector<tensor_type> operands;
    for (const auto& [type, rank, shape] : std::span(use->operands, use->operand_count)) {
      operands.push_back({static_cast<dtype>(type), {shape, shape + rank}});
    }
    const op_attributes attributes(use->attributes, use->attribute_count);
    for (const auto& [type, shape] : static_cast<user_op*>(context)->infer(operands, attributes)) {
      const std::vector<frit_dim_t> sizes = c_dims(shape);
      const frit_tensor_type_t result{convert_to_c(type), static_cast<int>(sizes.size()),
                                      sizes.data()};
      check(use->add_result(use, &result));
    }
  });
}

inline frit_status_t run_user_op(void* context, const frit_op_call_t* call) {
  return status_of([&] {
    const engine host(engine::kind::cpu, 0);
    std::vector<tensor> operands;
    std::vector<tensor> results;
    for (const frit_buffer_t& each : std::span(call->operands, call->operand_count)) {
      operands.push_back(tensor::wrap_constant(host, each.data, static_cast<dtype>(each.dtype),
                                               std::span(each.shape, each.rank)));
    }
    for (const frit_buffer_t& each : std::span(call->results, call->result_count)) {
      results.push_back(tensor::wrap(host, each.data, static_cast<dtype>(each.dtype),
                                     std::span(each.shape, each.rank)));
    }
    static_cast<user_op*>(context)->run(operands, results,
                                        op_attributes(call->attributes, call->attribute_count));
  });
}

}  // namespace detail

/// Registers `op` until the process ends. For an ONNX node, `name` is its domain and its type, as
/// in "com.example.Blur".
inline void register_op(const std::string& name, user_op op) {
  auto kept = std::make_unique<user_op>(std::move(op));
  const frit_op_t described{detail::c_text(name), kept.get(), detail::infer_user_op,
                            detail::run_user_op};
  detail::check(frit_op_register(&described));
  static_cast<void>(kept.release());
}

}  // namespace frit
