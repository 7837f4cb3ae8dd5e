#pragma once

#include <string>

#include "symbolic/expr.hpp"

namespace frit::impl {

/// A fact about sizes that could not be proven, and so is checked before each run.
struct Requirement {
  Expr nonnegative;
  std::string message;  ///< What is wrong if it does not hold.
};

}  // namespace frit::impl
