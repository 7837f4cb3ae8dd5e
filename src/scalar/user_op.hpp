// The ops that users register: functions of the host, which a run calls between its kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// Integers, real numbers or text. A single number is a list of one.
using UserAttribute = std::variant<std::vector<int64_t>, std::vector<double>, std::string>;
using UserAttributes = std::map<std::string, UserAttribute>;

/// A row-major tensor in the host's memory.
struct UserTensor {
  void* data = nullptr;
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
};

/// It speaks of graphs, so ops/user_ops.hpp defines it.
class ShapeRule;

struct UserOp {
  /// Null in frit::runtime, which builds no graphs.
  std::shared_ptr<const ShapeRule> rule;
  /// A failure is an `Error`.
  std::function<void(std::span<const UserTensor> operands, std::span<const UserTensor> results,
                     const UserAttributes& attributes)>
      run;
};

// These are safe to call from many threads. An op lasts until the process ends.

/// A name that is taken is an `Error`.
void register_user_op(const std::string& name, UserOp op);
/// Null if there is none.
[[nodiscard]] const UserOp* find_user_op(std::string_view name);
/// The same, but an unknown name is an `Error` that lists the known ones.
[[nodiscard]] const UserOp& user_op_named(std::string_view name);
[[nodiscard]] std::vector<std::string_view> user_op_names();

}  // namespace frit::impl
