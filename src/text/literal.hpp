// How constants and names are spelled, both ways.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "scalar/scalar.hpp"
#include "text/tokens.hpp"

namespace frit::impl::text {

/// A number as it was written, with its sign. It has no value until it is given a type.
struct Literal {
  std::string text;
  Place place;
};

[[nodiscard]] bool starts_literal(const Token& token);
[[nodiscard]] Literal read_literal(Tokens& tokens);
/// Floats are rounded; any other value that `type` cannot hold is an error.
[[nodiscard]] Scalar to_scalar(const Literal& literal, DType type);
/// A number, or for a complex type also its two parts in parentheses.
[[nodiscard]] Scalar read_scalar(Tokens& tokens, DType type);
[[nodiscard]] int64_t read_integer(Tokens& tokens);

/// Text that reads back as the same bits.
[[nodiscard]] std::string spell(Scalar value);

/// A word, or any text in quotes.
[[nodiscard]] Token read_name(Tokens& tokens);
[[nodiscard]] std::string spell_name(std::string_view name);

}  // namespace frit::impl::text
