#include "support/error.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl {
namespace {

bool is_infix(const AtomNode& atom) {
  return atom.kind == AtomKind::FloorDiv || atom.kind == AtomKind::Mod;
}

std::string operand_text(const Expr& operand) {
  const AtomNode* atom = operand.as_atom();
  const bool bare = atom != nullptr ? !is_infix(*atom) : operand.as_constant() >= 0;
  return bare ? to_string(operand) : fmt::format("({})", operand);
}

std::string atom_text(const AtomNode& atom) {
  switch (atom.kind) {
    case AtomKind::Index: return fmt::format("i{}", atom.slot);
    case AtomKind::Size: return atom.symbol.name;
    case AtomKind::FloorDiv: return operand_text(atom.left) + "/" + operand_text(atom.right);
    case AtomKind::Mod: return operand_text(atom.left) + "%" + operand_text(atom.right);
    case AtomKind::Min: return fmt::format("min({}, {})", atom.left, atom.right);
    case AtomKind::Max: return fmt::format("max({}, {})", atom.left, atom.right);
  }
  internal_error("unknown kind of atom");
}

uint64_t magnitude(int64_t value) {
  return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

/// The term without its sign, with sizes before indices.
std::string term_text(const Term& term) {
  std::vector<std::string> parts;
  if (magnitude(term.coefficient) != 1) {
    parts.push_back(std::to_string(magnitude(term.coefficient)));
  }
  const bool alone = term.coefficient == 1 && term.factors.size() == 1;
  for (const bool varying : {false, true}) {
    for (const Atom& factor : term.factors) {
      if (factor->has_indices != varying) continue;
      const std::string text = atom_text(*factor);
      parts.push_back(is_infix(*factor) && !alone ? fmt::format("({})", text) : text);
    }
  }
  return join(parts, "*");
}

}  // namespace

std::string to_string(const Expr& expr) {
  if (expr.is_constant()) return std::to_string(expr.constant_term());
  std::string text;
  const auto append = [&](bool negative, const std::string& summand) {
    if (!text.empty()) {
      text += negative ? " - " : " + ";
    } else if (negative) {
      text += "-";
    }
    text += summand;
  };
  for (const Term& term : expr.terms()) append(term.coefficient < 0, term_text(term));
  const int64_t constant = expr.constant_term();
  if (constant != 0) append(constant < 0, std::to_string(magnitude(constant)));
  return text;
}

}  // namespace frit::impl
