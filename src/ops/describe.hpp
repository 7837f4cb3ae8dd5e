// The table of ops as text, for the manual.
#pragma once

#include <string>

namespace frit::impl::ops {

/// A Markdown table of every op by family, with its number of operands and its attributes. Ops of
/// one family that agree in both share a line. docs/operators.md ends with this table.
[[nodiscard]] std::string describe_ops();

}  // namespace frit::impl::ops
