#include "scalar/user_op.hpp"

#include <atomic>

#include "support/error.hpp"

namespace frit::impl {
namespace {

struct Registered {
  std::string name;
  UserOp op;
  const Registered* earlier = nullptr;
};

/// The list only grows, so readers need no lock, and `fork` has none to hold.
std::atomic<const Registered*> newest_user_op = nullptr;

}  // namespace

void register_user_op(const std::string& name, UserOp op) {
  auto entry = std::make_unique<Registered>(name, std::move(op), newest_user_op.load());
  do {  // NOLINT(cppcoreguidelines-avoid-do-while): another thread may register the name meanwhile.
    require(find_user_op(name) == nullptr, Status::InvalidArguments,
            "the op '{}' is already registered", name);
  } while (!newest_user_op.compare_exchange_strong(entry->earlier, entry.get()));
  std::ignore = entry.release();
}

const UserOp* find_user_op(std::string_view name) {
  for (const Registered* entry = newest_user_op; entry != nullptr; entry = entry->earlier) {
    if (entry->name == name) return &entry->op;
  }
  return nullptr;
}

const UserOp& user_op_named(std::string_view name) {
  if (const UserOp* op = find_user_op(name)) return *op;
  fail(Status::Unimplemented, "the op '{}' is not registered; the registered ops are [{}]", name,
       join(user_op_names()));
}

std::vector<std::string_view> user_op_names() {
  std::vector<std::string_view> names;
  for (const Registered* entry = newest_user_op; entry != nullptr; entry = entry->earlier) {
    names.insert(names.begin(), entry->name);
  }
  return names;
}

}  // namespace frit::impl
