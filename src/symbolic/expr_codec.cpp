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
    expect(expr.as_atom() != nullptr);
    return expr.terms().front().factors.front();
  }

 private:
  static void expect(bool is_sound) {
    require(is_sound, Status::InvalidArguments, "an expression is malformed");
  }

  static Expr take_as_expr(Decoder& in) {
    const auto kind = in.take<AtomKind>();
    expect(kind <= AtomKind::Max);
    if (kind != AtomKind::Size && kind != AtomKind::Index) {
      const Expr left = in.take<Expr>();
      return make_atom(kind, left, in.take<Expr>());
    }
    const int slot = in.take<int>();
    if (kind == AtomKind::Size) {
      auto symbol = in.take<SizeSymbol>();
      expect(symbol.is_valid());
      return Expr::size(slot, std::move(symbol));
    }
    const Expr extent = in.take<Expr>();
    expect(!extent.has_indices());
    return Expr::index(slot, extent);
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
