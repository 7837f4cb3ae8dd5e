// The shape rule of a user's op, as the C API takes it.
#include "api/boundary.hpp"
#include "api/dims.hpp"
#include "api/user_ops.hpp"
#include "api/values.hpp"
#include "onnx/table.hpp"
#include "ops/registry.hpp"
#include "ops/user_ops.hpp"

namespace frit::impl::api {
namespace {

struct OpUse : frit_op_use_t {
  const Graph& graph;
  std::vector<TensorType> results;
  std::string problem;  ///< Of the first result that was refused, in case the rule goes on.
};

frit_status_t add_op_result(frit_op_use_t* handle, const frit_tensor_type_t* type) {
  return guard([&] {
    auto& use = static_cast<OpUse&>(argument(handle, "use"));
    const auto& [dtype, rank, shape] = argument(type, "type");
    try {
      use.results.push_back(
          {from_c(dtype), to_exprs(use.graph, array_argument(shape, rank, "type.shape"))});
    } catch (const Error& error) {
      if (use.problem.empty()) use.problem = error.what();
      throw;
    }
  });
}

class CallbackRule : public ShapeRule {
 public:
  explicit CallbackRule(const frit_op_t& op) : op_(op) {}

  [[nodiscard]] std::vector<TensorType> apply(const Graph& graph,
                                              std::span<const TensorType> operands,
                                              const UserAttributes& attributes) const override {
    std::vector<Dims> shapes;
    std::vector<frit_tensor_type_t> types;
    for (const auto& [dtype, shape] : operands) {
      types.push_back(
          {to_c(dtype), static_cast<int>(shape.size()), shapes.emplace_back(shape).data()});
    }
    const LentAttributes lent(attributes);
    OpUse use{
        {static_cast<int>(types.size()), types.data(), lent.count(), lent.data(), add_op_result},
        graph};
    call_user([&] { return op_.infer(op_.context, &use); });
    require(use.problem.empty(), Status::InvalidShape, "{}", use.problem);
    return std::move(use.results);
  }

 private:
  frit_op_t op_;
};

}  // namespace

std::shared_ptr<const ShapeRule> shape_rule_of(const frit_op_t& op) {
  require(!ops::is_built_in(op.name) && onnx::find_row(op.name) == nullptr,
          Status::InvalidArguments, "the op '{}' is built in, so yours needs another name",
          op.name);
  return std::make_shared<CallbackRule>(op);
}

}  // namespace frit::impl::api
