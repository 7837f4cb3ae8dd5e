// The tokens of the text form, and the place of each.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace frit::impl::text {

/// The version that is written, and the newest that is read.
inline constexpr int kVersion = 1;
/// What sets the name of a primitive apart from the names of the registry's ops.
inline constexpr std::string_view kPrimitivePrefix = "prim.";

/// Both count from 1, and a column counts characters.
struct Place {
  int64_t line = 1;
  int64_t column = 1;
};

/// An error that knows its place.
class SourceError : public Error {
 public:
  SourceError(Place place, const std::string& reason, Status status = Status::InvalidGraph);
};

template <class... Args>
[[noreturn]] void fail_at(Place place, fmt::format_string<const Args&...> format,
                          const Args&... arguments) {
  throw SourceError(place, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// Runs `action`, and gives `place` to an `Error` from it that has none yet.
template <class Action>
auto at_place(Place place, const Action& action) {
  try {
    return action();
  } catch (const SourceError&) {
    throw;
  } catch (const Error& error) {
    throw SourceError(place, error.what(), error.status());
  }
}

enum class TokenKind : uint8_t { Word, Quoted, Temporary, Number, Symbol, EndOfLine, EndOfText };

struct Token {
  TokenKind kind = TokenKind::EndOfText;
  std::string text;  ///< Without quotes and escapes.
  Place place;

  /// Whether this is the word or the symbol `spelling`.
  [[nodiscard]] bool is(std::string_view spelling) const {
    return (kind == TokenKind::Word || kind == TokenKind::Symbol) && text == spelling;
  }
  [[nodiscard]] bool ends_line() const {
    return kind == TokenKind::EndOfLine || kind == TokenKind::EndOfText;
  }
};

/// For messages: the token in quotes, or "the end of the line".
[[nodiscard]] std::string to_string(const Token& token);

/// Whether `text` is read as one word.
[[nodiscard]] bool is_word(std::string_view text);
/// `text` in quotes, with escapes.
[[nodiscard]] std::string quote(std::string_view text);

/// Cuts text into tokens. It drops comments, and line ends inside brackets.
class Lexer {
 public:
  explicit Lexer(std::string_view source);
  [[nodiscard]] Token next();

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const;
  std::string_view advance(size_t count);
  void skip_blanks();
  std::string_view take_number();
  std::string take_quoted();
  char take_escape();
  std::string_view take_symbol();

  std::string_view rest_;
  Place place_;
  int open_brackets_ = 0;
  bool after_operand_ = false;  ///< Then `%` is the remainder, and does not start a temporary.
};

}  // namespace frit::impl::text
