// The indices of a GPU thread. They are symbols of the index algebra, so that what is known of a
// thread's number, or of a loop's counter, simplifies addresses and decides conditions.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kernel/lane_builder.hpp"
#include "lower/simt/plan/problem.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl::simt {

/// They hold where none of them is negative.
using Conditions = std::vector<Expr>;

class Indices {
 public:
  explicit Indices(lane::Builder& builder) : builder_(builder) {}

  /// An index for the integer `value`, which lies in [0, extent).
  Expr bind(lane::Value value, const Expr& extent);
  /// The same for an expression, which is computed here and now.
  Expr pin(const Expr& value, const Expr& extent);
  /// An index for `definition`, which lies in [0, extent), unless that is linear already.
  Expr name(const Expr& definition, const Expr& extent);
  /// An index for the lesser of `value` and `count - 1`. Different values get different indices.
  Expr clamp(const Expr& value, const Expr& count);

  /// In the narrowest type that holds it.
  [[nodiscard]] lane::Value evaluate(const Expr& expr);
  [[nodiscard]] lane::Value holds(std::span<const Expr> conditions);

  /// An i64 argument of the kernel. `value` depends on sizes alone.
  [[nodiscard]] lane::Value from_host(const Expr& value);
  /// What the code so far takes from the host.
  [[nodiscard]] const std::vector<Expr>& arguments() const { return arguments_; }

  /// Runs `body` for each counter in [0, count), carrying values as `lane::Builder::loop` does.
  using LoopBody = std::function<lane::Values(const Expr& counter, const lane::Values& carried)>;
  lane::Values loop(const Expr& count, const lane::Values& initial, const LoopBody& body);
  /// The same for the counters in [begin, end), which lie below `extent`.
  lane::Values loop(const Expr& begin, const Expr& end, const Expr& extent,
                    const lane::Values& initial, const LoopBody& body);
  void when(std::span<const Expr> conditions, const std::function<void()>& body);

 private:
  struct Slot {
    std::optional<Expr> definition;
    std::optional<lane::Value> value;
  };

  Expr add(Slot slot, const Expr& extent);
  lane::Value value_of(int slot);
  lane::Value evaluate(const Expr& expr, DType type);

  lane::Builder& builder_;
  std::vector<Slot> slots_;
  std::vector<Expr> arguments_;
  std::map<std::pair<lane::ValueId, Expr>, Expr> bound_;
  std::map<std::pair<Expr, Expr>, Expr> named_;
  std::map<std::pair<Expr, Expr>, Expr> clamped_;
};

/// `conditions` in a canonical form, without those that always hold. Nothing if one never does.
/// Neighbours on the same side of an aligned edge get equal conditions.
[[nodiscard]] std::optional<Conditions> canonical(std::span<const Expr> conditions);

}  // namespace frit::impl::simt
