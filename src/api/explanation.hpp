#pragma once

#include <string>

#include "compiler/compile.hpp"

namespace frit::impl::api {

/// In the format that docs/cli.md describes.
[[nodiscard]] std::string to_json(const Explanation& explanation);

}  // namespace frit::impl::api
