#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "compiler/compile.hpp"
#include "saved/program_part.hpp"
#include "support/disk_cache.hpp"
#include "support/encoding.hpp"
#include "support/os/build_id.hpp"
#include "text/parse.hpp"

namespace frit::impl {
namespace {

namespace fs = std::filesystem;

ByteSpan bytes_of_text(std::string_view text) {
  return std::as_bytes(std::span(text));
}

class Cache : public ::testing::Test {
 protected:
  static fs::path new_folder() {
    std::string pattern = ::testing::TempDir() + "frit-XXXXXX";
    return mkdtemp(pattern.data());
  }
  void TearDown() override { fs::remove_all(folder); }

  /// Each entry with its inode, which changes when it is written again.
  [[nodiscard]] std::map<fs::path, ino_t> entries() const {
    std::map<fs::path, ino_t> found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      struct stat facts{};
      if (stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode)) found[path] = facts.st_ino;
    }
    return found;
  }

  void store(std::string_view key, std::string_view value) const {
    cache.store(bytes_of_text(key), bytes_of_text(value));
  }
  [[nodiscard]] std::string find(std::string_view key) const {
    const auto value = cache.find(bytes_of_text(key));
    return value ? std::string(as_text(*value)) : "nothing";
  }

  /// The whole program, as it would be saved.
  static std::string compiled(std::string_view source, const CompileOptions& options) {
    saved::Container file;
    saved::add_program(file, compile(text::parse(source), options));
    return std::string(as_text(file.section("program")));
  }

  static constexpr int64_t kLimit = 2'000'000;
  fs::path folder = new_folder();
  DiskCache cache = DiskCache::open(folder, kLimit).value();
};

TEST_F(Cache, AWarmCompileGivesTheSameProgramAndWritesNothing) {
  constexpr std::string_view kSource = R"(frit 1
      size n
      input x: f32[n, 48]
      input ids: i64[n]
      weights = sin(cast(reshape(arange(stop=3072), shape=[48, 64]), dtype=f32))
      output y = softmax(matmul(x, weights), axis=-1)
      output picked = index(x, ids))";
  for (const char* name : {"avx2", "sm_90"}) {
    const Target& target = find_target(name);
    const size_t before = entries().size();
    const std::string cold = compiled(kSource, {.target = target, .cache = &cache});
    const auto written = entries();
    EXPECT_GE(written.size(), before + 3);
    EXPECT_TRUE(compiled(kSource, {.target = target, .cache = &cache}) == cold) << name;
    EXPECT_EQ(entries(), written);
  }
}

TEST_F(Cache, TheKeyCoversTheKernelTheTargetAndTheModes) {
  const auto source = [](std::string_view size, std::string_view factor) {
    return fmt::format("frit 1\nsize n {}\ninput x: f32[n]\noutput y = mul(x, {})", size, factor);
  };
  const auto adds_entry = [&](const std::string& text, CompileOptions options) {
    options.cache = &cache;
    const size_t before = entries().size();
    std::ignore = compiled(text, options);
    return entries().size() == before + 1;
  };
  const Target& avx2 = find_target("avx2");
  Target fewer_cores = avx2;
  fewer_cores.tuning.cores = 1;
  EXPECT_TRUE(adds_entry(source("", "0.0"), {avx2}));
  EXPECT_FALSE(adds_entry(source("", "0.0"), {avx2}));
  EXPECT_TRUE(adds_entry(source("", "-0.0"), {avx2}));
  EXPECT_TRUE(adds_entry(source("max=99999", "0.0"), {avx2}));
  EXPECT_TRUE(adds_entry(source("", "0.0"), {find_target("neon")}));
  EXPECT_TRUE(adds_entry(source("", "0.0"), {fewer_cores}));
  EXPECT_TRUE(adds_entry(source("", "0.0"), {.target = avx2, .modes = {FpmathMode::Any}}));
}

TEST_F(Cache, TheBuildIsThatOfThisProgram) {
  ASSERT_GE(build_id().size(), 8);
  std::string start(1 << 16, '\0');  // Linkers put the note near the start.
  std::ifstream("/proc/self/exe").read(start.data(), std::ssize(start));
  EXPECT_NE(start.find(as_text(build_id())), std::string::npos);
}

TEST_F(Cache, ADamagedEntryIsNotThereUntilItIsStoredAgain) {
  store("key", "a value");
  const fs::path path = entries().begin()->first;
  const std::vector<std::function<void()>> damages{
      [&] { std::fstream(path).seekp(10).put('!'); }, [&] { fs::resize_file(path, 12); },
      [&] { fs::resize_file(path, 0); },
      [&] { fs::permissions(path, fs::perms::others_write, fs::perm_options::add); }};
  for (const auto& damage : damages) {
    ASSERT_EQ(find("key"), "a value");
    damage();
    EXPECT_EQ(find("key"), "nothing");
    store("key", "a value");
  }
}

TEST_F(Cache, ItIsPrivate) {
  ASSERT_TRUE(DiskCache::open(folder / "a" / "b", kLimit));
  EXPECT_EQ(fs::status(folder / "a" / "b").permissions(), fs::perms::owner_all);
  store("key", "a value");
  EXPECT_EQ(fs::status(entries().begin()->first).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(folder, fs::perms::owner_all | others);
    EXPECT_FALSE(DiskCache::open(folder, kLimit));
  }
}

TEST_F(Cache, AFolderThatIsInTheWayOrGoesAwayIsNoError) {
  std::ofstream(folder / "file") << "text";
  EXPECT_FALSE(DiskCache::open(folder / "file" / "cache", kLimit));
  fs::remove_all(folder);
  std::ofstream(folder) << "text";
  store("key", "a value");
  EXPECT_EQ(find("key"), "nothing");
}

TEST_F(Cache, ItStaysWithinItsLimitAndKeepsWhatIsInUse) {
  const std::string value(20'000, 'v');
  store("in use", value);
  const fs::path foreign = entries().begin()->first.parent_path() / "notes.txt";
  std::ofstream(foreign) << "not an entry";
  for (int number = 0; number < 300; ++number) {
    // Files that are written in one tick of the clock would be equally old.
    for (const auto& [path, inode] : entries()) {
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(1));
    }
    ASSERT_EQ(find("in use"), value);
    store(std::to_string(number), value);
  }
  uintmax_t total = 0;
  for (const auto& [path, inode] : entries()) total += fs::file_size(path);
  EXPECT_LE(total, kLimit);
  EXPECT_EQ(find("299"), value);
  EXPECT_TRUE(exists(foreign));
}

TEST_F(Cache, AReaderSeesAWholeValueWhileOthersWrite) {
  const std::vector<std::string> values{std::string(50'000, 'a'), std::string(30'000, 'b')};
  store("key", values[0]);
  std::atomic<int> wrong = 0;
  const auto use = [&](const std::string& value) {
    for (int round = 0; round < 100; ++round) {
      store("key", value);
      if (std::ranges::count(values, find("key")) == 0) ++wrong;
    }
  };
  {
    const std::jthread first(use, values[0]);
    const std::jthread second(use, values[1]);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(entries().size(), 1);
}

}  // namespace
}  // namespace frit::impl
