// The arguments of a run, from C to the runtime. The results borrow from the arguments.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "frit/frit.h"
#include "runtime/size_binder.hpp"
#include "runtime/tensor.hpp"
#include "support/inline_array.hpp"

namespace frit::impl::api {

using TensorRefs = InlineArray<TensorRef>;

[[nodiscard]] std::span<const int64_t> shape_argument(const int64_t* shape, int rank);
[[nodiscard]] TensorRefs tensors_argument(const frit_tensor_t* tensors, int count,
                                          std::string_view name);
[[nodiscard]] TensorRefs buffers_argument(const frit_buffer_t* buffers, int count,
                                          std::string_view name);
[[nodiscard]] InlineArray<NamedSize> sizes_argument(const frit_size_t* sizes, int count);

}  // namespace frit::impl::api
