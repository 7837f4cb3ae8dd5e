#pragma once

namespace frit::impl::math {

/// What the device can do, as far as it changes the instructions chosen here.
struct Features {
  bool fma = false;  ///< `mul_add` rounds once.
  bool f16_conversion = false;
};

}  // namespace frit::impl::math
