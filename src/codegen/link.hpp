#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace frit::impl {

/// Lays the code and constants of an ELF `object` out in one image, code first, and resolves the
/// references between them. The image runs from any page-aligned address.
[[nodiscard]] std::vector<std::byte> link_image(std::string_view object);

}  // namespace frit::impl
