#pragma once

#include <map>
#include <string>

namespace frit::impl {

/// What the author of a model says about it, such as its labels. Frit only passes it on.
using Metadata = std::map<std::string, std::string>;

}  // namespace frit::impl
