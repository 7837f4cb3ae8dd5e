#pragma once

#include <string>
#include <string_view>

#include "kernel/lane.hpp"
#include "kernel/tile.hpp"

namespace frit::impl::simt {

/// As in "frit_rows_max_exp_sum_bf16_3fa2": the first word of the `plan`, what stands out in the
/// kernel, the type that it stores, and a hash of its code. It has none of the user's names, so the
/// layers of a model still share their kernels.
[[nodiscard]] std::string kernel_name(const tile::Kernel& kernel, std::string_view plan,
                                      const lane::Function& function);

}  // namespace frit::impl::simt
