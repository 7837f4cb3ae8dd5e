#include "onnx/model.hpp"

#include <utility>

#include "frit/type_codes.hpp"
#include "support/error.hpp"

namespace frit::impl::onnx {

std::optional<DType> find_element_type(int64_t number) {
  if (!std::in_range<int>(number)) return std::nullopt;
  const auto type = frit::detail::find_type(static_cast<int>(number), platform::onnx);
  return type ? std::optional(static_cast<DType>(*type)) : std::nullopt;
}

DType element_type(int64_t number) {
  if (const std::optional<DType> type = find_element_type(number)) return *type;
  const std::map<int64_t, std::string> names{
      {0, "UNDEFINED"}, {8, "STRING"}, {27, "FLOAT6E2M3"}, {28, "FLOAT6E3M2"}};
  fail(Status::Unimplemented, "the element type {} is not supported",
       names.contains(number) ? names.at(number) : std::to_string(number));
}

}  // namespace frit::impl::onnx
