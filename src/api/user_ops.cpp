#include "api/user_ops.hpp"

#include "api/boundary.hpp"
#include "runtime/tensor.hpp"
#include "support/overloaded.hpp"

namespace frit::impl::api {
namespace {

/// An empty list still needs a pointer, which tells its kind.
template <class T>
const T* never_null(const std::vector<T>& list) {
  static constexpr T kUnused{};
  return list.empty() ? &kUnused : list.data();
}

void run_user_op(const frit_op_t& op, std::span<const UserTensor> operands,
                 std::span<const UserTensor> results, const UserAttributes& attributes) {
  std::vector<frit_buffer_t> buffers;
  std::vector<std::vector<int64_t>> strides;
  for (const std::span<const UserTensor> tensors : {operands, results}) {
    for (const auto& [data, dtype, shape] : tensors) {
      buffers.push_back({data, to_c(dtype), static_cast<int>(shape.size()), shape.data(),
                         strides.emplace_back(row_major_strides(shape)).data()});
    }
  }
  const LentAttributes lent(attributes);
  const frit_op_call_t call{.operand_count = static_cast<int>(operands.size()),
                            .operands = buffers.data(),
                            .result_count = static_cast<int>(results.size()),
                            .results = buffers.data() + operands.size(),
                            .attribute_count = lent.count(),
                            .attributes = lent.data()};
  call_user([&] { return op.run(op.context, &call); });
}

}  // namespace

LentAttributes::LentAttributes(const UserAttributes& attributes) {
  for (const auto& [name, value] : attributes) {
    frit_op_attribute_t& entry = entries_.emplace_back(name.c_str());
    entry.count = std::visit([](const auto& list) { return static_cast<int>(list.size()); }, value);
    std::visit(Overloaded{[&](const std::vector<int64_t>& list) {
                            entry.integers = never_null(list);
                            entry.reals = never_null(
                                integers_as_reals_.emplace_back(list.begin(), list.end()));
                          },
                          [&](const std::vector<double>& list) { entry.reals = never_null(list); },
                          [&](const std::string& text) { entry.text = text.c_str(); }},
               value);
  }
}

void call_user(const std::function<frit_status_t()>& callback) {
  const uint64_t failures_before = failure_count();
  const int status = callback();
  if (status == frit_success) return;
  const bool is_known = status > 0 && status <= frit_invalid_data_type;
  throw Error(is_known ? static_cast<Status>(status) : Status::RuntimeError,
              failure_count() > failures_before
                  ? frit_last_error()
                  : fmt::format("it failed with the status {}", status));
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_op_register(const frit_op_t* op) {
  return guard([&] {
    const std::string name(text_argument(argument(op, "op").name, "op.name"));
    require(!name.empty() && op->infer != nullptr && op->run != nullptr, Status::InvalidArguments,
            "an op needs a name, and the functions 'infer' and 'run'");
    register_user_op(name, {shape_rule_of(*op), std::bind_front(run_user_op, *op)});
  });
}
