#include "text/tokens.hpp"

#include <algorithm>

namespace frit::impl::text {

const Token& Tokens::peek(size_t ahead) {
  while (ahead_.size() <= ahead) ahead_.push_back(lexer_.next());
  return ahead_[ahead];
}

Token Tokens::take() {
  Token token = peek();
  ahead_.pop_front();
  return token;
}

bool Tokens::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view spelling) {
  if (!accept(spelling)) fail_expecting(fmt::format("'{}'", spelling));
}

Token Tokens::expect(TokenKind kind, std::string_view what) {
  if (peek().kind != kind) fail_expecting(what);
  return take();
}

void Tokens::fail_expecting(std::string_view what) {
  fail_at(peek().place, "expected {}, found {}", what, peek());
}

void Tokens::read_list(std::string_view open, std::string_view close,
                       const std::function<void()>& read_item) {
  const Place start = peek().place;
  expect(open);
  while (!accept(close)) {
    read_item();
    if (accept(",") || peek().is(close)) continue;
    fail_expecting(fmt::format("',' or the '{}' for the '{}' on line {}", close, open, start.line));
  }
}

void OptionReader::read_one() {
  const Token name = tokens_.expect(TokenKind::Word, "the name of an option");
  const auto option = std::ranges::find(options_, name.text, &Option::name);
  if (option == options_.end()) {
    std::vector<std::string_view> names;
    for (const Option& known : options_) names.push_back(known.name);
    fail_at(name.place, "{} has no option {}; it has {}", owner_, name,
            names.empty() ? "none" : join(names));
  }
  if (std::ranges::count(seen_, option->name) > 0) fail_at(name.place, "{} is given twice", name);
  seen_.push_back(option->name);
  tokens_.expect("=");
  option->read();
}

void OptionReader::read_all() {
  while (tokens_.at_option()) read_one();
}

void OptionReader::check_required(Place place) const {
  for (const Option& option : options_) {
    if (option.required && std::ranges::count(seen_, option.name) == 0) {
      fail_at(place, "{} needs the option '{}'", owner_, option.name);
    }
  }
}

}  // namespace frit::impl::text
