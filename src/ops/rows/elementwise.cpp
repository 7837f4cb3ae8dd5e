// The rows of the ops on single elements, other than the scalar ops.
#include "ops/elementwise.hpp"
#include "ops/activations.hpp"
#include "ops/floats.hpp"
#include "ops/rows/rows.hpp"
#include "ops/special.hpp"

namespace frit::impl::ops {
namespace {

Value build_gelu(const Call& call) {
  return call.choice<Value (*)(Value)>("approximate",
                                       {{"none", gelu}, {"tanh", gelu_tanh}})(call[0]);
}

}  // namespace

// clang-format off
Rows elementwise_rows() {
  return {
    ROW("pow",         2, 2, (), pow(c[0], c[1])),
    ROW("gt",          2, 2, (), c[1] < c[0]),
    ROW("ge",          2, 2, (), c[1] <= c[0]),
    ROW("floor_div",   2, 2, (), floor_div(c[0], c[1])),
    ROW("mod",         2, 2, (), mod(c[0], c[1])),
    ROW("reciprocal",  1, 1, (), reciprocal(c[0])),
    ROW("rsqrt",       1, 1, (), rsqrt(c[0])),
    ROW("lerp",        3, 3, (), lerp(c[0], c[1], c[2])),
    ROW("logaddexp",   2, 2, (), logaddexp(c[0], c[1])),
    ROW("clamp",       3, 3, (), clamp(c[0], c[1], c[2])),
    ROW("fmin",        2, 2, (), fmin(c[0], c[1])),
    ROW("fmax",        2, 2, (), fmax(c[0], c[1])),
    ROW("sign",        1, 1, (), sign(c[0])),
    ROW("signbit",     1, 1, (), signbit(c[0])),
    ROW("isnan",       1, 1, (), isnan(c[0])),
    ROW("isinf",       1, 1, (), isinf(c[0])),
    ROW("isfinite",    1, 1, (), isfinite(c[0])),
    ROW("relu",        1, 1, (), relu(c[0])),
    ROW("sigmoid",     1, 1, (), sigmoid(c[0])),
    ROW("log_sigmoid", 1, 1, (), log_sigmoid(c[0])),
    ROW("silu",        1, 1, (), silu(c[0])),
    ROW("mish",        1, 1, (), mish(c[0])),
    ROW("hardsigmoid", 1, 1, (), hardsigmoid(c[0])),
    ROW("hardswish",   1, 1, (), hardswish(c[0])),
    ROW("gelu",        1, 1, ("approximate"), build_gelu(c)),
    ROW("leaky_relu",  1, 1, ("slope"), leaky_relu(c[0], c.real("slope", 0.01))),
    ROW("softplus",    1, 1, ("beta", "threshold"),
        softplus(c[0], c.real("beta", 1), c.real("threshold", 20))),
    ROW("elu",         1, 1, ("alpha", "scale", "input_scale"),
        elu(c[0], c.real("alpha", 1), c.real("scale", 1), c.real("input_scale", 1))),
    ROW("hypot",       2, 2, (), hypot(c[0], c[1])),
    ROW("nextafter",   2, 2, (), nextafter(c[0], c[1])),
    ROW("frexp",       1, 1, (), frexp(c[0])),
    ROW("ldexp",       2, 2, (), ldexp(c[0], c[1])),
    ROW("lgamma",      1, 1, (), log_gamma(c[0])),
    ROW("polygamma",   1, 1, ("order"), polygamma(c[0], c.integer("order", 0))),
    ROW("erfcx",       1, 1, (), erfcx(c[0])),
    ROW("erfinv",      1, 1, (), erfinv(c[0])),
    ROW("ndtri",       1, 1, (), normal_quantile(c[0])),
    ROW("bessel_i",    1, 1, ("order", "scaled"), bessel_i(c[0], c.integer("order", 0), c.flag("scaled"))),
    ROW("spherical_bessel_j0", 1, 1, (), spherical_bessel_j0(c[0])),
  };
}
// clang-format on

}  // namespace frit::impl::ops
