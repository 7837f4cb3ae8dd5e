// The PTX instructions that only compute, as NVIDIA's manual defines them.
#pragma once

#include <functional>
#include <optional>

#include "helpers/ptx/module.hpp"
#include "scalar/dtype.hpp"

namespace frit::impl::testing::ptx {

/// The type that a word such as "s32" names. "f16x2" is that of its halves, and "b8" is unsigned.
[[nodiscard]] std::optional<DType> type_named(std::string_view word);
/// The low bits that `type` has, with their sign extended if it is a signed integer.
[[nodiscard]] uint64_t extended(DType type, uint64_t bits);
[[nodiscard]] double as_number(DType type, uint64_t bits);
[[nodiscard]] uint64_t bits_of(DType type, double number);

/// Takes the bits of up to four operands, and gives those of the result.
using Formula = std::function<uint64_t(uint64_t, uint64_t, uint64_t, uint64_t)>;

/// For an instruction that computes, whose name is `name` and whose other words are the
/// statement's.
[[nodiscard]] Formula formula_of(const std::string& name, const Statement& statement);

}  // namespace frit::impl::testing::ptx
