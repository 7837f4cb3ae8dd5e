// The sections of a saved executable that run without a compiler: "target" and "program".
#pragma once

#include <string>

#include "runtime/device.hpp"
#include "runtime/program.hpp"
#include "saved/container.hpp"

namespace frit::impl::saved {

/// It goes up whenever `Program` or a type in it changes, or the way that kernels are called. A
/// release reads only its own version, and compiles the graph of any other again.
inline constexpr int kProgramVersion = 6;

/// `program` has no frozen inputs. Its constants share the data that `file` has already.
void add_program(Container& file, const Program& program);

/// The name of the row that the program was compiled for.
[[nodiscard]] std::string target_name(const Container& file);
/// Why `device` cannot run the program of `file` as it is. Empty if it can.
[[nodiscard]] std::string why_unfit(const Container& file, const Device& device);
/// The program must be of this version, and for a target that this release can describe.
[[nodiscard]] Program read_program(const Container& file);

}  // namespace frit::impl::saved
