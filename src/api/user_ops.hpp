// The user's ops, between the C API and the library.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "frit/frit.h"
#include "scalar/user_op.hpp"

namespace frit::impl::api {

/// Attributes as the C API shows them. It borrows from `attributes`.
class LentAttributes {
 public:
  explicit LentAttributes(const UserAttributes& attributes);

  [[nodiscard]] int count() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] const frit_op_attribute_t* data() const { return entries_.data(); }

 private:
  std::vector<frit_op_attribute_t> entries_;
  std::vector<std::vector<double>> integers_as_reals_;
};

/// Throws the status and the message of a callback that fails.
void call_user(const std::function<frit_status_t()>& callback);

/// Refuses a name that is built in. It is null in frit::runtime.
[[nodiscard]] std::shared_ptr<const ShapeRule> shape_rule_of(const frit_op_t& op);

}  // namespace frit::impl::api
