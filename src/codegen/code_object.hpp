#pragma once

#include <string>
#include <string_view>

namespace frit::impl {

/// Links an AMDGPU ELF `object` into what HIP loads. lld resets LLVM's global options, so no other
/// thread may use LLVM meanwhile.
[[nodiscard]] std::string link_code_object(std::string_view object);

}  // namespace frit::impl
