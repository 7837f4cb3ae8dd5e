#pragma once

#include <span>
#include <string>
#include <vector>

#include "frit/frit.h"
#include "symbolic/expr.hpp"

namespace frit::impl::api {

/// Expressions as the C API shows them. Moving it leaves `data()` valid.
class Dims {
 public:
  explicit Dims(std::span<const Expr> exprs) {
    texts_.reserve(exprs.size());
    for (const Expr& expr : exprs) {
      if (expr.is_constant()) {
        dims_.push_back({.value = expr.constant_term()});
      } else {
        dims_.push_back({.expression = texts_.emplace_back(to_string(expr)).c_str()});
      }
    }
  }
  Dims(Dims&&) = default;
  Dims& operator=(Dims&&) = default;

  [[nodiscard]] const frit_dim_t* data() const { return dims_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<frit_dim_t> dims_;
};

}  // namespace frit::impl::api
