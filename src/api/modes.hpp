#pragma once

#include "scalar/modes.hpp"

namespace frit::impl::api {

/// The modes that options start with. A bad FRIT_DEFAULT_FPMATH_MODE is an `Error`.
[[nodiscard]] MathModes default_modes();

}  // namespace frit::impl::api
