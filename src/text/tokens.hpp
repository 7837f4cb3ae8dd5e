#pragma once

#include <deque>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "text/lexer.hpp"

namespace frit::impl::text {

/// A `name=value` that may follow, and what reads its value.
struct Option {
  std::string_view name;
  std::function<void()> read;
  bool required = false;
};

/// Tokens with lookahead, and the pieces of grammar that all statements share.
class Tokens {
 public:
  explicit Tokens(std::string_view source) : lexer_(source) {}

  /// The reference lasts until the next token is taken.
  [[nodiscard]] const Token& peek(size_t ahead = 0);
  Token take();
  /// Takes the word or symbol `spelling` if it comes next.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  /// Takes a token of `kind`, which messages call `what`.
  Token expect(TokenKind kind, std::string_view what);
  [[noreturn]] void fail_expecting(std::string_view what);

  /// Reads items that commas separate, between `open` and `close`. A comma may follow the last.
  void read_list(std::string_view open, std::string_view close,
                 const std::function<void()>& read_item);
  /// Whether `name=` comes next.
  [[nodiscard]] bool at_option() { return peek().kind == TokenKind::Word && peek(1).is("="); }

 private:
  Lexer lexer_;
  std::deque<Token> ahead_;
};

/// Reads the options of `owner`, in any order, and each at most once.
class OptionReader {
 public:
  OptionReader(Tokens& tokens, std::string_view owner, std::vector<Option> options)
      : tokens_(tokens), owner_(owner), options_(std::move(options)) {}

  void read_one();
  /// Reads as many as follow.
  void read_all();
  void check_required(Place place) const;

 private:
  Tokens& tokens_;
  std::string_view owner_;
  std::vector<Option> options_;
  std::vector<std::string_view> seen_;
};

}  // namespace frit::impl::text
