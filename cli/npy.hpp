// NumPy's file format. Types that NumPy lacks are stored as raw bytes ("V2"), as ml_dtypes does.
#pragma once

#include <string>
#include <string_view>

#include "frit/frit.hpp"

namespace frit::cli {

[[nodiscard]] bool is_npy(std::string_view contents);
/// Reads either order and either byte order. Raw bytes of the width of `wanted` take that type;
/// anything else keeps its own.
[[nodiscard]] tensor parse_npy(std::string_view contents, const engine& owner, dtype wanted);
void save_npy(const std::string& path, const tensor& source);

}  // namespace frit::cli
