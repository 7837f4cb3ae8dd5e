// Runs the `frit` command in a folder of its own, as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace frit::cli {

class Command : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = ::testing::TempDir() + "frit-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& contents) const {
    std::ofstream(folder / name, std::ios::binary) << contents;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ifstream file(folder / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  /// Gives the exit code, and keeps what was printed. `PATH` is empty: Frit needs no other program.
  /// The disk cache is off, unless `environment` says otherwise.
  int frit(const std::string& arguments, const std::string& environment = "") {
    const std::string line = "cd '" + folder.string() + "' && PATH= FRIT_CACHE_MEGABYTES=0 " +
                             environment + " '" FRIT_COMMAND "' >out.txt 2>err.txt " + arguments;
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    out = read("out.txt");
    err = read("err.txt");
    return WEXITSTATUS(status);
  }

  std::filesystem::path folder;
  std::string out;
  std::string err;
};

}  // namespace frit::cli
