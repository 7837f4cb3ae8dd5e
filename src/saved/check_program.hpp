#pragma once

#include "runtime/program.hpp"

namespace frit::impl::saved {

/// Refuses a program whose parts do not fit together, so that one which passes can be loaded,
/// inspected and planned. Nothing vouches for its machine code.
void check_program(const Program& program);

}  // namespace frit::impl::saved
