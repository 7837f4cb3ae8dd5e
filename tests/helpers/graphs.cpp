#include "helpers/graphs.hpp"

#include <utility>

#include "support/error.hpp"
#include "text/parse.hpp"

namespace frit::impl::testing {

Graph graph_of(std::string_view statements) {
  return text::parse(fmt::format("frit 1\n{}", statements));
}

reference::HostTensor tensor_of(DType dtype, std::vector<int64_t> shape,
                                const std::vector<double>& values) {
  reference::HostTensor tensor(dtype, std::move(shape));
  invariant(tensor.element_count() == std::ssize(values), "test values do not fill their shape");
  for (int64_t position = 0; position < tensor.element_count(); ++position) {
    tensor.set(position, Scalar::from_double(dtype, values[position]));
  }
  return tensor;
}

std::vector<double> values_of(const reference::HostTensor& tensor) {
  std::vector<double> values;
  for (int64_t position = 0; position < tensor.element_count(); ++position) {
    values.push_back(tensor.get(position).to_double());
  }
  return values;
}

}  // namespace frit::impl::testing
