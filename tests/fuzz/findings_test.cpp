// Each file in findings/READER once crashed, hung or misled that reader.
#include <gtest/gtest.h>

#include <filesystem>

#include "cli/files.hpp"
#include "fuzz/readers.hpp"

namespace frit::impl::testing {
namespace {

namespace fs = std::filesystem;

TEST(Findings, AreReadOrRefusedWithACause) {
  int count = 0;
  for (const Reader& reader : readers()) {
    const fs::path folder = fs::path(FRIT_TESTS_DIR) / "fuzz/findings" / reader.name;
    if (!fs::exists(folder)) continue;
    for (const fs::path& path : fs::directory_iterator(folder)) {
      EXPECT_NO_THROW(reader.read(cli::read_file(path), Steps::All)) << path;
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace frit::impl::testing
