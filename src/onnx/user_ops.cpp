#include "onnx/user_ops.hpp"

#include "ops/user_ops.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace frit::impl::onnx {
namespace {

UserAttribute to_user_attribute(const std::string& name, const AttributeProto& value) {
  return std::visit(
      Overloaded{[](int64_t number) -> UserAttribute { return std::vector{number}; },
                 [](double number) -> UserAttribute { return std::vector{number}; },
                 [](const std::vector<int64_t>& list) -> UserAttribute { return list; },
                 [](const std::vector<double>& list) -> UserAttribute { return list; },
                 [](const std::string& text) -> UserAttribute { return text; },
                 [&](const auto& /*other*/) -> UserAttribute {
                   fail(Status::Unimplemented,
                        "attribute '{}' is not numbers or text, which a user's op takes", name);
                 }},
      value);
}

}  // namespace

Data import_user_op(Graph& graph, const std::string& name, Data operands,
                    const AttributeProtos& attributes) {
  while (!operands.empty() && std::holds_alternative<std::monostate>(operands.back())) {
    operands.pop_back();
  }
  std::vector<ops::Value> tensors;
  for (const Datum& operand : operands) {
    require(std::holds_alternative<ops::Value>(operand), Status::Unimplemented,
            "input {} is {}, but a user's op takes only tensors", tensors.size(),
            describe(operand));
    tensors.push_back(std::get<ops::Value>(operand));
  }
  UserAttributes converted;
  for (const auto& [key, value] : attributes) converted[key] = to_user_attribute(key, value);
  const std::vector<ops::Value> results =
      ops::call_user_op(graph, name, tensors, std::move(converted));
  return {results.begin(), results.end()};
}

}  // namespace frit::impl::onnx
