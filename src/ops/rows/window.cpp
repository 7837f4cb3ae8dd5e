// The rows of the convolutions and the pools.
#include "ops/adaptive_max_pool.hpp"
#include "ops/convolution.hpp"
#include "ops/pooling.hpp"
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
                     call.size("groups", 1), result_dtype(call), call.flag("tf32"));
}

Value build_deform_conv(const Call& call) {
  const Deformation deformation{call[2], call.optional_operand(3), call.size("offset_groups", 1)};
  return deform_conv(call[0], call[1], call.optional_operand(4), deformation, sliding(call, {1}),
                     call.size("groups", 1));
}

Sliding pool_sliding(const Call& call) {
  return sliding(call, call.sizes("size"));
}

Averaging averaging(const Call& call) {
  return {call.flag("count_padding"), call.optional_size("divisor")};
}

Results maxima(const Call& call, const Maxima& found) {
  return call.flag("positions") ? Results{found.values, found.positions} : Results{found.values};
}

}  // namespace

// clang-format off
Rows window_rows() {
  return {
    ROW("conv",      2, 3, ("stride", "dilation", "before", "after", "groups", "dtype", "tf32"),
        convolved(c, conv)),
    ROW("conv_transpose", 2, 3,
        ("stride", "dilation", "before", "after", "groups", "dtype", "tf32"),
        convolved(c, conv_transpose)),
    ROW("deform_conv",  3, 5, ("stride", "dilation", "before", "after", "groups", "offset_groups"),
        build_deform_conv(c)),
    ROW("col2im",       1, 1, ("shape", "size", "stride", "dilation", "before", "after"),
        col2im(c[0], c.sizes("shape"), c.sizes("size"), sliding(c, {1}))),
    ROW("max_pool",  1, 1, ("size", "stride", "dilation", "before", "after", "partial", "positions"),
        maxima(c, max_pool(c[0], c.sizes("size"), pool_sliding(c)))),
    ROW("max_pool_gradient", 2, 2, ("shape", "size", "stride", "dilation", "before", "after", "partial"),
        max_pool_gradient(c[0], c[1], c.sizes("shape"), c.sizes("size"), pool_sliding(c))),
    ROW("avg_pool",  1, 1,
        ("size", "stride", "dilation", "before", "after", "partial", "count_padding", "divisor"),
        avg_pool(c[0], c.sizes("size"), pool_sliding(c), averaging(c))),
    ROW("avg_pool_gradient", 1, 1,
        ("shape", "size", "stride", "dilation", "before", "after", "partial", "count_padding", "divisor"),
        avg_pool_gradient(c[0], c.sizes("shape"), c.sizes("size"), pool_sliding(c), averaging(c))),
    ROW("adaptive_avg_pool", 1, 1, ("size"), adaptive_avg_pool(c[0], c.sizes("size"))),
    ROW("adaptive_max_pool", 1, 1, ("size", "positions"),
        maxima(c, adaptive_max_pool(c[0], c.sizes("size")))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
