// The tests of this folder compile afresh, and leave the user's disk cache alone.
#include <gtest/gtest.h>

#include <cstdlib>

namespace frit {
namespace {

class WithoutCache final : public ::testing::Environment {
  void SetUp() override { setenv("FRIT_CACHE_MEGABYTES", "0", /*replace=*/1); }
};

[[maybe_unused]] const auto* const kWithoutCache =
    ::testing::AddGlobalTestEnvironment(new WithoutCache);

}  // namespace
}  // namespace frit
