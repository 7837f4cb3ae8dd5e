#include "support/error.hpp"

namespace frit::impl {

void throw_error(Status status, fmt::string_view format, fmt::format_args arguments) {
  throw Error(status, fmt::vformat(format, arguments));
}

void internal_error(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  const std::string_view file = path.substr(path.rfind('/') + 1);
  fail(Status::RuntimeError, "internal error at {}:{}: {}. This is a bug in Frit.", file,
       where.line(), what);
}

}  // namespace frit::impl
