// The kinds of file that people may take for one that Frit reads.
#pragma once

#include <optional>
#include <string_view>

namespace frit::impl {

/// What the file is and what to do with it, to follow "it is" in a message. Nothing for an ONNX
/// model, the text form, and any file that is not recognised.
[[nodiscard]] std::optional<std::string_view> describe_other_file(std::string_view contents);

}  // namespace frit::impl
