#include "text/expression.hpp"

#include "text/literal.hpp"

namespace frit::impl::text {
namespace {

Expr combine(const Token& operation, const Expr& a, const Expr& b) {
  return at_place(operation.place, [&] {
    if (operation.is("-")) return a - b;
    if (operation.is("*")) return a * b;
    if (operation.is("min")) return min(a, b);
    if (operation.is("max")) return max(a, b);
    if (b.is_constant() && b.constant_term() <= 0) {
      fail_at(operation.place, "the divisor is {}, but must be positive", b);
    }
    return operation.is("/") ? floor_div(a, b) : floor_mod(a, b);
  });
}

}  // namespace

// The terms are added up at the end, since a sum sorts them each time it grows.
Expr ExpressionReader::read() {
  const Place place = tokens_.peek().place;
  std::vector<Term> terms;
  int64_t complexity = 0;
  for (Expr summand = read_product();;) {
    terms.insert(terms.end(), summand.terms().begin(), summand.terms().end());
    terms.push_back({summand.constant_term(), {}});
    complexity += summand.complexity();
    if (complexity > kMaxExprComplexity) fail_at(place, "this expression is too complex");
    if (!tokens_.peek().is("+") && !tokens_.peek().is("-")) break;
    const Token sign = tokens_.take();
    summand = sign.is("+") ? read_product() : combine(sign, 0, read_product());
  }
  return at_place(place, [&] { return Expr(0, std::move(terms)); });
}

std::vector<Expr> ExpressionReader::read_list() {
  std::vector<Expr> items;
  tokens_.read_list("[", "]", [&] { items.push_back(read()); });
  return items;
}

TensorType ExpressionReader::read_type() {
  const Token name = tokens_.expect(TokenKind::Word, "a type such as f32[n, 768]");
  const DType dtype = at_place(name.place, [&] { return parse_dtype(name.text); });
  return {dtype, read_list()};
}

Expr ExpressionReader::read_product() {
  Expr product = read_signed();
  while (tokens_.peek().is("*") || tokens_.peek().is("/") || tokens_.peek().is("%")) {
    const Token operation = tokens_.take();
    product = combine(operation, product, read_signed());
  }
  return product;
}

Expr ExpressionReader::read_signed() {
  if (!tokens_.peek().is("-")) return read_primary();
  if (tokens_.peek(1).kind == TokenKind::Number) return read_integer(tokens_);
  const Token minus = tokens_.take();
  return combine(minus, 0, read_primary());
}

Expr ExpressionReader::read_primary() {
  if (tokens_.peek().kind == TokenKind::Number) return read_integer(tokens_);
  if (tokens_.accept("(")) {
    Expr inner = read();
    tokens_.expect(")");
    return inner;
  }
  const Token name = tokens_.expect(TokenKind::Word, "an integer or a size");
  const bool is_extremum = (name.is("min") || name.is("max")) && tokens_.peek().is("(");
  return is_extremum ? read_extremum(name) : find_symbol(name);
}

Expr ExpressionReader::read_extremum(const Token& function) {
  tokens_.expect("(");
  const Expr first = read();
  tokens_.expect(",");
  const Expr second = read();
  tokens_.expect(")");
  return combine(function, first, second);
}

Expr ExpressionReader::find_symbol(const Token& name) const {
  if (const std::optional<Expr> size = graph_.find_size(name.text)) return *size;
  for (size_t axis = 0; axis < indices_.size(); ++axis) {
    if (name.text == fmt::format("i{}", axis)) return indices_[axis];
  }
  if (indices_.empty()) fail_at(name.place, "{} is not a declared size", name);
  fail_at(name.place, "{} is neither a declared size nor an index from i0 to i{}", name,
          indices_.size() - 1);
}

}  // namespace frit::impl::text
