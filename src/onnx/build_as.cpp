// The part of `Use` that needs the table of ops.
#include "onnx/table.hpp"

namespace frit::impl::onnx {

Values Use::build_as(std::string_view op, const std::vector<std::optional<Value>>& operands,
                     const std::optional<AttributeProtos>& attributes,
                     std::optional<int64_t> opset) {
  const OpRow* row = find_row(op);
  require(row != nullptr, Status::Unimplemented, "the op {} is not supported", op);
  Data data;
  for (const std::optional<Value>& operand : operands) data.push_back(operand ? *operand : Datum());
  Use other(context_, node_, attributes ? *attributes : attributes_, std::move(data));
  other.context_.opset = opset.value_or(context_.opset);
  Values results = tensors_of(row->apply(other));
  if (attributes) {
    other.require_all_read();
  } else {
    read_.merge(other.read_);
  }
  return results;
}

}  // namespace frit::impl::onnx
