#pragma once

#include <gmock/gmock.h>

#include <frit/frit.hpp>
#include <string>

namespace frit {

/// Matches a function that throws an `error` with this status, whose message holds `words`.
inline auto fails_with(frit_status_t status, const std::string& words) {
  using namespace ::testing;
  return Throws<error>(
      AllOf(Field(&error::status, status), Property(&error::what, HasSubstr(words))));
}

}  // namespace frit
