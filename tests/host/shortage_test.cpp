// The system refuses memory, threads or room on the disk, or ends the process while it writes.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>

#include "host/process.hpp"

namespace frit::host {
namespace {

enum class Disk : uint8_t { Works, IsFull, KillsTheWriter };
Disk disk = Disk::Works;

}  // namespace
}  // namespace frit::host

/// Stands in for the C library's. A short write still works, so each file gets a beginning.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) ssize_t write(int file, const void* data,
                                                                size_t bytes) {
  using frit::host::Disk;
  if (frit::host::disk == Disk::Works || file <= STDERR_FILENO || bytes <= 64) {
    return syscall(SYS_write, file, data, bytes);
  }
  syscall(SYS_write, file, data, bytes / 2);
  if (frit::host::disk == Disk::KillsTheWriter) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

namespace frit::host {
namespace {

using ::testing::ExitedWithCode;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Shortage = WithCache;

constexpr int kWorked = 0;
constexpr int kFailed = 1;
constexpr int kRefused = 2;

/// Ends the process with what became of the job under the limit, if it works once that is lifted.
[[noreturn]] void try_with_spare_memory(int64_t mebibytes) {
  setenv("FRIT_CACHE_MEGABYTES", "0", /*replace=*/1);
  int outcome = kRefused;
  try {
    const ScopedLimit limit = spare_address_space(mebibytes);
    outcome = compiles_and_runs_right(2) ? kWorked : kFailed;
  } catch (const error& failure) {
    if (failure.status != frit_out_of_memory) outcome = kFailed;
  } catch (const std::bad_alloc&) {  // In the C++ API itself.
    outcome = kRefused;
  }
  std::_Exit(compiles_and_runs_right(3) ? outcome : kFailed);
}

TEST_F(Shortage, OfAddressSpaceIsAnErrorThatPasses) {
  if (!can_limit_address_space()) GTEST_SKIP() << "the address space cannot be limited here";
  const auto survived = [](int status) {
    return ExitedWithCode(kWorked)(status) || ExitedWithCode(kRefused)(status);
  };
  EXPECT_EXIT(try_with_spare_memory(0), ExitedWithCode(kRefused), "");
  for (const int64_t mebibytes : {1, 2, 4, 7, 9, 12, 20, 70, 130, 140, 200, 210}) {
    EXPECT_EXIT(try_with_spare_memory(mebibytes), survived, "") << mebibytes << " MiB";
  }
  EXPECT_EXIT(try_with_spare_memory(300), ExitedWithCode(kWorked), "");
}

TEST_F(Shortage, OfThreadsLeavesTheWorkToTheCaller) {
  if (!can_limit_address_space()) GTEST_SKIP() << "the address space cannot be limited here";
  const auto run_without_room_for_stacks = [] {
    setenv("FRIT_NUM_THREADS", "32", /*replace=*/1);
    const engine cpu("cpu");
    const executable compiled(cpu, scaled_softmax(2));
    const ScopedLimit limit = spare_address_space(2);
    std::_Exit(runs_right(compiled, stream(cpu), 2, 200) ? 0 : 1);
  };
  EXPECT_EXIT(run_without_room_for_stacks(), ExitedWithCode(0), "");
}

TEST_F(Shortage, OfRoomOnTheDiskOnlyKeepsKernelsOutOfTheCache) {
  disk = Disk::IsFull;
  const bool is_right = compiles_and_runs_right(2);
  disk = Disk::Works;
  EXPECT_TRUE(is_right);
  EXPECT_EQ(count_files(folder), 0);
  EXPECT_TRUE(compiles_and_runs_right(2));
  EXPECT_EQ(count_files(folder), 1);
}

TEST_F(Shortage, OfRoomOnTheDiskLeavesTheOldSavedExecutable) {
  const engine cpu("cpu");
  const std::string path = folder / "saved.fritx";
  save_executable(scaled_softmax(2), path);
  const int64_t files = count_files(folder);
  disk = Disk::IsFull;
  EXPECT_THAT([&] { save_executable(scaled_softmax(3), path); },
              ThrowsMessage<error>(HasSubstr("No space left")));
  disk = Disk::Works;
  EXPECT_EQ(count_files(folder), files);
  EXPECT_TRUE(runs_right(load_executable(cpu, path), stream(cpu), 2, 5));
}

TEST_F(Shortage, ALimitOnTheSizeOfFilesRaisesNoSignal) {
  const auto compile_under_the_limit = [] {
    const ScopedLimit limit(RLIMIT_FSIZE, 100);
    std::_Exit(compiles_and_runs_right(2) ? 0 : 1);
  };
  EXPECT_EXIT(compile_under_the_limit(), ExitedWithCode(0), "");
}

TEST_F(Shortage, AProcessThatIsKilledWhileItWritesLeavesAWorkingCache) {
  const auto compile_and_die = [] {
    disk = Disk::KillsTheWriter;
    compiles_and_runs_right(2);
  };
  EXPECT_EXIT(compile_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  ASSERT_EQ(count_files(folder), 1);  // Half an entry.
  EXPECT_TRUE(compiles_and_runs_right(2));
  EXPECT_TRUE(compiles_and_runs_right(2));
  EXPECT_EQ(count_files(folder), 2);
}

}  // namespace
}  // namespace frit::host
