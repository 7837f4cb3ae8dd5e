// Applying the ops that users register. scalar/user_op.hpp has their table.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/value.hpp"
#include "scalar/user_op.hpp"

namespace frit::impl {

/// Gives the types of the results of a user's op. A refusal is an `Error`.
class ShapeRule {
 public:
  virtual ~ShapeRule() = default;

  [[nodiscard]] virtual std::vector<TensorType> apply(const Graph& graph,
                                                      std::span<const TensorType> operands,
                                                      const UserAttributes& attributes) const = 0;
};

namespace ops {

[[nodiscard]] std::vector<Value> call_user_op(Graph& graph, const std::string& name,
                                              std::span<const Value> operands,
                                              UserAttributes attributes);

}  // namespace ops
}  // namespace frit::impl
