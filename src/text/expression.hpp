#pragma once

#include <utility>
#include <vector>

#include "graph/graph.hpp"
#include "text/tokens.hpp"

namespace frit::impl::text {

/// Reads expressions of the sizes of `graph` and of `indices`, which are spelled i0, i1 and so on.
class ExpressionReader {
 public:
  ExpressionReader(Tokens& tokens, const Graph& graph, Index indices = {})
      : tokens_(tokens), graph_(graph), indices_(std::move(indices)) {}

  [[nodiscard]] Expr read();
  /// As in "[n, 2*m]".
  [[nodiscard]] std::vector<Expr> read_list();
  /// As in "f32[n, 768]".
  [[nodiscard]] TensorType read_type();

 private:
  Expr read_product();
  Expr read_signed();
  Expr read_primary();
  Expr read_extremum(const Token& function);
  [[nodiscard]] Expr find_symbol(const Token& name) const;

  Tokens& tokens_;
  const Graph& graph_;
  Index indices_;
};

}  // namespace frit::impl::text
