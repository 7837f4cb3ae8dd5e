#include "helpers/errors.hpp"

#include "support/error.hpp"

namespace frit::impl::testing {

std::string error_message(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace frit::impl::testing
