#pragma once

#include <vector>

#include "schedule/build_kernel.hpp"

namespace frit::impl::schedule {

/// Whether the kernel is a `tile::Stream` that stores only along the axes of its total dots; or has
/// reductions that are independent and share their axes, and whose results no store along those
/// axes needs.
[[nodiscard]] bool can_split(const tile::Kernel& kernel);

/// The last inner axis, if it is short and memory continues along the last parallel one, as with
/// the channels of one group in a channels-last image. Otherwise none.
[[nodiscard]] tile::AxisSet interleaved_axis(const tile::Kernel& kernel);

/// Two kernels that do the work of `whole`. The first reduces about `chunks` chunks of each row in
/// parallel, and the second merges their states. For a dot this is split-K, and for attention flash
/// decoding. Each coordinate of an interleaved axis gets states of its own.
[[nodiscard]] std::vector<BoundKernel> split_reduction(const BoundKernel& whole, int64_t chunks,
                                                       const AddTemporary& add_temporary);

}  // namespace frit::impl::schedule
