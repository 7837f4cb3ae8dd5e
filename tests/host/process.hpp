// What the tests of this folder do to their own process, and the job that has to survive it.
#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <frit/frit.hpp>
#include <fstream>
#include <string>
#include <vector>

namespace frit::host {

/// AddressSanitizer has a heap of its own, and maps terabytes for it.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

/// The softmax of rows of 300 elements, times `scale`. Each scale gives a kernel of its own.
inline graph scaled_softmax(int scale) {
  graph result;
  const value x = result.input("x", dtype::f32, {result.symbol("rows"), 300});
  result.output("y", result.apply("softmax", {x}).front() * scale);
  return result;
}

/// Whether `compiled`, which is a `scaled_softmax`, is right on rows whose elements are equal.
inline bool runs_right(const executable& compiled, const stream& queue, int scale, int64_t rows) {
  const tensor x(queue.get_engine(), dtype::f32, {rows, 300});
  std::fill_n(x.data<float>(), rows * 300, 2.0F);
  const tensor y = compiled.run(queue, {x}).front();
  stream(queue).wait();
  const auto is_right = [&](float element) {
    return std::fabs((element * 300 / scale) - 1) < 1e-6;
  };
  return std::all_of(y.data<float>(), y.data<float>() + (rows * 300), is_right);
}

/// The rows are enough for several threads.
inline bool compiles_and_runs_right(int scale) {
  const engine cpu("cpu");
  return runs_right(executable(cpu, scaled_softmax(scale)), stream(cpu), scale, 200);
}

/// The number after `field` in a status file of /proc.
inline int64_t status_number(const std::string& field,
                             const std::filesystem::path& process = "/proc/self") {
  std::ifstream status(process / "status");
  for (std::string word; status >> word;) {
    if (int64_t number = 0; word == field + ":" && status >> number) return number;
  }
  return -1;
}

inline int64_t count_files(const std::filesystem::path& folder) {
  return std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder),
                               [](const auto& entry) { return !entry.is_directory(); });
}

/// Lowers one of the process's limits for as long as it lives.
class ScopedLimit {
 public:
  ScopedLimit(int resource, int64_t most) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{static_cast<rlim_t>(most), before_.rlim_max};
    setrlimit(resource, &lowered);
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

[[nodiscard]] inline ScopedLimit spare_address_space(int64_t mebibytes) {
  return {RLIMIT_AS, (status_number("VmSize") << 10) + (mebibytes << 20)};
}

/// Whether a limit on the address space takes effect. qemu accepts one and ignores it, and
/// AddressSanitizer cannot live under one.
inline bool can_limit_address_space() {
  if (kIsSanitized) return false;
  rlimit before{};
  rlimit after{};
  getrlimit(RLIMIT_AS, &before);
  const ScopedLimit limit = spare_address_space(300);
  getrlimit(RLIMIT_AS, &after);
  return after.rlim_cur != before.rlim_cur;
}

/// Gives each test a disk cache of its own. Death tests start the program afresh.
class WithCache : public ::testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    // A death test's child shares the folder of its parent.
    if (const char* inherited = std::getenv(kFolderVariable)) {
      folder = inherited;
      return;
    }
    std::string pattern = ::testing::TempDir() + "frit-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    setenv(kFolderVariable, folder.c_str(), /*replace=*/1);
    setenv("FRIT_CACHE_DIR", folder.c_str(), /*replace=*/1);
    setenv("FRIT_CACHE_MEGABYTES", "2", /*replace=*/1);
  }
  void TearDown() override {
    unsetenv(kFolderVariable);
    setenv("FRIT_CACHE_MEGABYTES", "0", /*replace=*/1);
    std::filesystem::remove_all(folder);
  }

  std::filesystem::path folder;

 private:
  static constexpr const char* kFolderVariable = "FRIT_TEST_FOLDER";
};

}  // namespace frit::host
