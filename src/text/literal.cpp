#include "text/literal.hpp"

#include <cmath>
#include <optional>
#include "support/parse_number.hpp"

namespace frit::impl::text {
namespace {

constexpr std::string_view kBitsPrefix = "0x";

bool is_literal_word(std::string_view word) {
  return word == "true" || word == "false" || word == "inf" || word == "nan";
}

std::optional<Scalar> with_bits(std::optional<uint64_t> bits, DType type) {
  if (!bits) return std::nullopt;
  const Scalar value = Scalar::from_bits(type, *bits);
  return value.bits() == *bits ? std::optional(value) : std::nullopt;
}

std::optional<Scalar> to_integer(std::string_view text, DType type) {
  const std::optional<int64_t> number = parse_number<int64_t>(text);
  if (!number) return std::nullopt;
  const Scalar value = Scalar::from_int(type, *number);
  return value.to_int() == *number ? std::optional(value) : std::nullopt;
}

std::optional<Scalar> to_float(std::string_view text, DType type) {
  const std::optional<double> number = parse_number<double>(text);
  if (!number) return std::nullopt;
  const Scalar value = Scalar::from_double(type, *number);
  const bool overflows = std::fpclassify(value.to_double()) != std::fpclassify(*number) &&
                         !std::isfinite(value.to_double());
  return overflows ? std::nullopt : std::optional(value);
}

std::optional<Scalar> convert(std::string_view text, DType type) {
  if (text.starts_with(kBitsPrefix)) {
    return with_bits(parse_number<uint64_t>(text.substr(kBitsPrefix.size()), 16), type);
  }
  if (type == DType::Bool) {
    if (text != "true" && text != "false") return std::nullopt;
    return Scalar::from_int(type, text == "true" ? 1 : 0);
  }
  if (type == DType::U64) return with_bits(parse_number<uint64_t>(text), type);
  return is_float(real_type(type)) ? to_float(text, type) : to_integer(text, type);
}

}  // namespace

bool starts_literal(const Token& token) {
  return token.kind == TokenKind::Number || token.is("-") ||
         (token.kind == TokenKind::Word && is_literal_word(token.text));
}

Literal read_literal(Tokens& tokens) {
  const Place place = tokens.peek().place;
  const std::string sign = tokens.accept("-") ? "-" : "";
  if (tokens.peek().is("-") || !starts_literal(tokens.peek())) tokens.fail_expecting("a number");
  return {sign + tokens.take().text, place};
}

Scalar to_scalar(const Literal& literal, DType type) {
  const std::optional<Scalar> value = convert(literal.text, type);
  if (!value) fail_at(literal.place, "{} is not a value of type {}", literal.text, type);
  return *value;
}

Scalar read_scalar(Tokens& tokens, DType type) {
  if (!is_complex(type) || !tokens.accept("(")) return to_scalar(read_literal(tokens), type);
  const Scalar real = read_scalar(tokens, real_type(type));
  const Scalar value =
      tokens.accept(",") ? Scalar::from_parts(real, read_scalar(tokens, real_type(type))) : real;
  tokens.expect(")");
  return value.cast(type);
}

int64_t read_integer(Tokens& tokens) {
  return to_scalar(read_literal(tokens), DType::I64).to_int();
}

std::string spell(Scalar value) {
  if (is_complex(value.type())) {
    return fmt::format("({}, {})", spell(value.real()), spell(value.imaginary()));
  }
  std::string text = to_string(value);
  if (convert(text, value.type()) == value) return text;
  return fmt::format("{}{:x}", kBitsPrefix, value.bits());
}

Token read_name(Tokens& tokens) {
  const Token& next = tokens.peek();
  if (next.kind == TokenKind::Word && is_literal_word(next.text)) {
    fail_at(next.place, "{} is a constant; as a name it needs quotes", next);
  }
  return next.kind == TokenKind::Quoted ? tokens.take() : tokens.expect(TokenKind::Word, "a name");
}

std::string spell_name(std::string_view name) {
  return is_word(name) && !is_literal_word(name) ? std::string(name) : quote(name);
}

}  // namespace frit::impl::text
