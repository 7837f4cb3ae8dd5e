#include "text/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "symbolic/expr.hpp"

namespace frit::impl::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// Bounds the parser's recursion, which only ever goes deeper at a bracket. Each level of a printed
/// expression takes up to two, inside a call and a list.
constexpr int kMaxNesting = (2 * kMaxExprDepth) + 2;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool continues_word(char c) {
  return starts_word(c) || is_digit(c) || c == '.';
}

bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

bool is_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7F';
}

bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

/// Whether `c` is a later byte of a character in UTF-8.
bool is_continuation(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80;
}

size_t word_length(std::string_view text) {
  return std::ranges::find_if_not(text, continues_word) - text.begin();
}

}  // namespace

SourceError::SourceError(Place place, const std::string& reason, Status status)
    : Error(status, fmt::format("line {}, column {}: {}", place.line, place.column, reason)) {}

std::string to_string(const Token& token) {
  if (token.kind == TokenKind::EndOfLine) return "the end of the line";
  if (token.kind == TokenKind::EndOfText) return "the end of the text";
  return token.kind == TokenKind::Quoted ? quote(token.text) : fmt::format("'{}'", token.text);
}

bool is_word(std::string_view text) {
  return !text.empty() && starts_word(text.front()) && word_length(text) == text.size();
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (is_control(c)) {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

Lexer::Lexer(std::string_view source) : rest_(source) {
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
}

Token Lexer::next() {
  skip_blanks();
  const Place place = place_;
  const auto token = [&](TokenKind kind, std::string_view text) {
    after_operand_ = kind == TokenKind::Word || kind == TokenKind::Number || text == ")";
    return Token{kind, std::string(text), place};
  };
  if (rest_.empty()) return token(TokenKind::EndOfText, "");
  if (is_line_end(peek())) return token(TokenKind::EndOfLine, advance(1));
  if (starts_word(peek())) return token(TokenKind::Word, advance(word_length(rest_)));
  if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    return token(TokenKind::Number, take_number());
  }
  if (peek() == '"') return token(TokenKind::Quoted, take_quoted());
  if (peek() == '%' && is_digit(peek(1)) && !after_operand_) {
    return token(TokenKind::Temporary, advance(1 + word_length(rest_.substr(1))));
  }
  return token(TokenKind::Symbol, take_symbol());
}

char Lexer::peek(size_t ahead) const {
  return ahead < rest_.size() ? rest_[ahead] : '\0';
}

std::string_view Lexer::advance(size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  for (size_t k = 0; k < taken.size(); ++k) {
    if (taken[k] == '\n' || (taken[k] == '\r' && peek(k + 1) != '\n')) {
      place_ = {.line = place_.line + 1};
    } else if (!is_continuation(taken[k])) {
      ++place_.column;
    }
  }
  rest_.remove_prefix(taken.size());
  return taken;
}

void Lexer::skip_blanks() {
  while (true) {
    if (peek() == '#') {
      advance(rest_.find_first_of("\r\n"));
    } else if (peek() == ' ' || peek() == '\t' || (is_line_end(peek()) && open_brackets_ > 0)) {
      advance(1);
    } else {
      return;
    }
  }
}

// Takes all that sticks to the number, so that "12px" is refused as a whole.
std::string_view Lexer::take_number() {
  size_t length = word_length(rest_);
  const bool ends_in_exponent = peek(length - 1) == 'e' || peek(length - 1) == 'E';
  if (ends_in_exponent && (peek(length) == '+' || peek(length) == '-')) {
    length += 1 + word_length(rest_.substr(length + 1));
  }
  return advance(length);
}

std::string Lexer::take_quoted() {
  const Place start = place_;
  advance(1);
  std::string text;
  while (peek() != '"') {
    if (rest_.empty() || is_line_end(peek())) fail_at(start, "this quote is not closed");
    text += peek() == '\\' ? take_escape() : advance(1).front();
  }
  advance(1);
  return text;
}

char Lexer::take_escape() {
  if (peek(1) == '"' || peek(1) == '\\') return advance(2).back();
  if (peek(1) == 'x' && rest_.size() >= 4) {
    unsigned char byte = 0;
    const char* end = rest_.data() + 4;
    if (std::from_chars(end - 2, end, byte, 16).ptr == end) {
      advance(4);
      return static_cast<char>(byte);
    }
  }
  fail_at(place_, R"(unknown escape; there are \", \\ and \x with two hexadecimal digits)");
}

std::string_view Lexer::take_symbol() {
  const char c = peek();
  if (!is_ascii(c) || is_control(c)) {
    fail_at(place_,
            "unexpected byte 0x{:02x}; the text is UTF-8, and plain ASCII outside of quotes and "
            "comments",
            static_cast<unsigned char>(c));
  }
  if (c == '(' || c == '[') ++open_brackets_;
  if ((c == ')' || c == ']') && open_brackets_ > 0) --open_brackets_;
  if (open_brackets_ > kMaxNesting) fail_at(place_, "brackets nest more than {} deep", kMaxNesting);
  const bool is_comparison = (c == '<' || c == '>' || c == '=') && peek(1) == '=';
  return advance(is_comparison ? 2 : 1);
}

}  // namespace frit::impl::text
