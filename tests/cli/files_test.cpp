// No command loses a file: not when a write fails, and not when an output is an input.
#include <sys/resource.h>
#include <sys/stat.h>

#include "command.hpp"

namespace frit::cli {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

class Files : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    write("g.frit", kNegate);
  }

  [[nodiscard]] int64_t count_files() const {
    return std::distance(fs::recursive_directory_iterator(folder), {});
  }

  static constexpr const char* kNegate = "frit 1\ninput x: f32[1000]\noutput y = neg(x)\n";
  /// Each way to write a file, and that file.
  const std::vector<std::pair<std::string, std::string>> writers{
      {"arch -o mine.yaml", "mine.yaml"},
      {"compile g.frit -o g.fritx", "g.fritx"},
      {"compile g.frit --emit llvm -o g.ll", "g.ll"},
      {"run g.frit -o .", "y.npy"},
      {"bench g.frit --trace trace.json", "trace.json"}};
};

TEST_F(Files, AFailedWriteKeepsTheOldFile) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{300, before.rlim_max};
  for (const auto& [arguments, file] : writers) {
    write(file, "old");
    setrlimit(RLIMIT_FSIZE, &small);
    const int status = frit(arguments + " >/dev/null");
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_EQ(status, 1) << arguments;
    EXPECT_THAT(err, HasSubstr(file));
    EXPECT_EQ(read(file), "old");
  }
  EXPECT_EQ(count_files(), std::ssize(writers) + 3) << "a draft is left";
}

TEST_F(Files, ALinkAndThePermissionsStay) {
  constexpr fs::perms kMode =
      fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  for (const auto& [arguments, file] : writers) {
    write("real", "old");
    fs::permissions(folder / "real", kMode);
    fs::create_symlink("real", folder / file);
    ASSERT_EQ(frit(arguments), 0) << err;
    EXPECT_TRUE(fs::is_symlink(folder / file)) << arguments;
    EXPECT_GT(read("real").size(), 100) << arguments;
    EXPECT_EQ(fs::status(folder / "real").permissions(), kMode) << arguments;
  }
}

TEST_F(Files, AnOutputNeverReplacesAnInput) {
  fs::create_symlink("g.frit", folder / "soft");
  fs::create_hard_link(folder / "g.frit", folder / "hard");
  for (const std::string name : {"./g.frit", "soft", "hard"}) {
    for (const std::string command :
         {"compile g.frit -o ", "compile g.frit --emit graph -o ", "bench g.frit --trace "}) {
      EXPECT_EQ(frit(command + name), 1) << command << name;
      EXPECT_THAT(err, HasSubstr("it would replace the input g.frit"));
    }
  }
  EXPECT_EQ(read("g.frit"), kNegate);

  ASSERT_EQ(frit("run g.frit -o .") + frit("arch -o mine.yaml"), 0) << err;
  const std::string array = read("y.npy");
  EXPECT_EQ(frit("run g.frit --input x=y.npy -o ."), 1);
  EXPECT_EQ(read("y.npy"), array);
  EXPECT_EQ(frit("arch avx2 -o mine.yaml", "FRIT_ARCHITECTURE_FILE=mine.yaml"), 1);
  EXPECT_THAT(err, HasSubstr("it would replace the input mine.yaml"));
}

TEST_F(Files, StandardOutputIsWrittenTo) {
  ASSERT_EQ(frit("compile g.frit --emit graph -o /dev/stdout"), 0) << err;
  EXPECT_THAT(out, HasSubstr("input x: f32[1000]"));
}

}  // namespace
}  // namespace frit::cli
