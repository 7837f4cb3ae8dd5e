// One use of an op by name, with typed access to its operands and attributes.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "ops/registry.hpp"
#include "ops/value.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {

/// An attribute of the wrong kind is an `Error`; so is a missing one that has no `fallback`.
class Call {
 public:
  Call(Graph& graph, std::span<const NodeId> operands, const Attributes& attributes);

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] Value operator[](size_t position) const { return operands_.at(position); }
  [[nodiscard]] std::optional<Value> optional_operand(size_t position) const;
  [[nodiscard]] std::span<const Value> operands(size_t first = 0) const;

  [[nodiscard]] bool has(std::string_view name) const { return attributes_.contains(name); }
  [[nodiscard]] bool is_real(std::string_view name) const;
  [[nodiscard]] Expr size(std::string_view name, std::optional<Expr> fallback = {}) const;
  [[nodiscard]] std::optional<Expr> optional_size(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name, std::optional<double> fallback = {}) const;
  /// An integer or a real number, converted to `type`. It is 0 if it is missing.
  [[nodiscard]] Scalar scalar(std::string_view name, DType type) const;
  /// A single size counts as a list of one.
  [[nodiscard]] Shape sizes(std::string_view name) const;
  [[nodiscard]] Axes axes(std::string_view name) const;
  [[nodiscard]] DType dtype(std::optional<DType> fallback = {}) const;

  /// The meaning of a word. The first of `choices` is the default.
  template <class T>
  [[nodiscard]] T choice(std::string_view name,
                         std::initializer_list<std::pair<std::string_view, T>> choices) const {
    if (!has(name)) return choices.begin()->second;
    std::vector<std::string_view> words;
    for (const auto& [spelling, meaning] : choices) {
      if (spelling == word(name)) return meaning;
      words.push_back(spelling);
    }
    fail(Status::InvalidArguments, "attribute '{}' is '{}', not one of {}", name, word(name),
         join(words));
  }

  [[nodiscard]] const std::string& word(std::string_view name) const;

 private:
  [[nodiscard]] const Attribute& find(std::string_view name) const;

  Graph& graph_;
  std::vector<Value> operands_;
  const Attributes& attributes_;
};

}  // namespace frit::impl::ops
