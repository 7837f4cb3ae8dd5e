#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>

#include "graph/node.hpp"
#include "text/literal.hpp"

namespace frit::impl::text {

/// The tensors that have been named so far, and the data that comes with the text.
class Values {
 public:
  explicit Values(std::span<const prim::Constant> data) : data_(data) {}

  /// Takes a name or a temporary.
  [[nodiscard]] static Token read_reference(Tokens& tokens) {
    return tokens.peek().kind == TokenKind::Temporary ? tokens.take() : read_name(tokens);
  }

  void define(const Token& name, NodeId node) {
    const auto [entry, added] = definitions_.try_emplace(key(name), node, name.place.line);
    if (!added) fail_at(name.place, "{} is already defined, on line {}", name, entry->second.line);
  }

  [[nodiscard]] NodeId find(const Token& name) const {
    const auto entry = definitions_.find(key(name));
    if (entry == definitions_.end()) fail_at(name.place, "no tensor is called {}", name);
    return entry->second.node;
  }

  [[nodiscard]] NodeId read(Tokens& tokens) const { return find(read_reference(tokens)); }

  [[nodiscard]] prim::Constant read_data(Tokens& tokens) const {
    const Place place = tokens.peek().place;
    const int64_t number = read_integer(tokens);
    if (number < 0 || number >= std::ssize(data_)) {
      fail_at(place, "there is no data {}: only a saved executable comes with data", number);
    }
    return data_[number];
  }

 private:
  struct Definition {
    NodeId node;
    int64_t line;
  };
  /// The temporary %1 is not the name "%1".
  using Key = std::pair<bool, std::string>;

  static Key key(const Token& name) { return {name.kind == TokenKind::Temporary, name.text}; }

  std::span<const prim::Constant> data_;
  std::map<Key, Definition> definitions_;
};

}  // namespace frit::impl::text
