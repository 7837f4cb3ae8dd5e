#include "symbolic/expr_codec.hpp"

#include "support/error.hpp"

namespace frit::impl {

template <>
struct Codec<Atom> {
  static void put(Encoder& out, const Atom& atom) {
    out.put(atom->kind);
    if (atom->kind == AtomKind::Size) return out.put(atom->slot, atom->symbol);
    if (atom->kind == AtomKind::Index) return out.put(atom->slot, atom->left);
    out.put(atom->left, atom->right);
  }

  static Atom take(Decoder& in) {
    const Expr expr = take_as_expr(in);
    require(expr.as_atom() != nullptr, Status::InvalidArguments, "an expression is malformed");
    return expr.terms().front().factors.front();
  }

 private:
  static Expr take_as_expr(Decoder& in) {
    const auto kind = in.take<AtomKind>();
    if (kind == AtomKind::Size || kind == AtomKind::Index) {
      const int slot = in.take<int>();
      return kind == AtomKind::Size ? Expr::size(slot, in.take<SizeSymbol>())
                                    : Expr::index(slot, in.take<Expr>());
    }
    const Expr left = in.take<Expr>();
    return make_atom(kind, left, in.take<Expr>());
  }
};

void Codec<Expr>::put(Encoder& out, const Expr& expr) {
  out.put(expr.constant_term(), expr.terms());
}

Expr Codec<Expr>::take(Decoder& in) {
  const auto constant = in.take<int64_t>();
  return {constant, in.take<std::vector<Term>>()};
}

}  // namespace frit::impl
