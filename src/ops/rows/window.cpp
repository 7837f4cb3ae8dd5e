// The rows of the convolutions and the pools.
#include "ops/adaptive_max_pool.hpp"
#include "ops/convolution.hpp"
#include "ops/rows/rows.hpp"
#include "ops/sampling.hpp"

namespace frit::impl::ops {
namespace {

Sliding sliding(const Call& call, const Shape& usual_stride) {
  const auto list = [&](std::string_view name, const Shape& fallback) {
    return call.has(name) ? call.sizes(name) : fallback;
  };
  const Shape before = list("before", {0});
  return {list("stride", usual_stride), list("dilation", {1}), before, list("after", before),
          call.flag("partial")};
}

Value convolved(const Call& call, decltype(conv)* convolution) {
  return convolution(call[0], call[1], call.optional_operand(2), sliding(call, {1}),
                     call.size("groups", 1), result_dtype(call));
}

Value build_deform_conv(const Call& call) {
  const Deformation deformation{call[2], call.optional_operand(3), call.size("offset_groups", 1)};
  return deform_conv(call[0], call[1], call.optional_operand(4), deformation, sliding(call, {1}),
                     call.size("groups", 1));
}

Value build_avg_pool(const Call& call) {
  const Shape size = call.sizes("size");
  return avg_pool(call[0], size, sliding(call, size), call.flag("count_padding"),
                  call.optional_size("divisor"));
}

Results maxima(const Call& call, const Maxima& found) {
  return call.flag("positions") ? Results{found.values, found.positions} : Results{found.values};
}

Results build_max_pool(const Call& call) {
  const Shape size = call.sizes("size");
  return maxima(call, max_pool(call[0], size, sliding(call, size)));
}

}  // namespace

// clang-format off
Rows window_rows() {
  return {
    ROW("conv",      2, 3, ("stride", "dilation", "before", "after", "groups", "dtype"),
        convolved(c, conv)),
    ROW("conv_transpose", 2, 3, ("stride", "dilation", "before", "after", "groups", "dtype"),
        convolved(c, conv_transpose)),
    ROW("deform_conv",  3, 5, ("stride", "dilation", "before", "after", "groups", "offset_groups"),
        build_deform_conv(c)),
    ROW("col2im",       1, 1, ("shape", "size", "stride", "dilation", "before", "after"),
        col2im(c[0], c.sizes("shape"), c.sizes("size"), sliding(c, {1}))),
    ROW("max_pool",  1, 1, ("size", "stride", "dilation", "before", "after", "partial", "positions"),
        build_max_pool(c)),
    ROW("avg_pool",  1, 1,
        ("size", "stride", "dilation", "before", "after", "partial", "count_padding", "divisor"),
        build_avg_pool(c)),
    ROW("adaptive_avg_pool", 1, 1, ("size"), adaptive_avg_pool(c[0], c.sizes("size"))),
    ROW("adaptive_max_pool", 1, 1, ("size", "positions"),
        maxima(c, adaptive_max_pool(c[0], c.sizes("size")))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
