// A test holds threads up inside its own jobs, so none depends on how long anything takes.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <latch>
#include <set>
#include <thread>

#include "support/os/processors.hpp"
#include "threads/job_board.hpp"
#include "threads/parallel_for.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {
namespace {

class Teams : public ::testing::Test {
 protected:
  void SetUp() override { alarm(120); }  // A hang ends as a failure.
  void TearDown() override { alarm(0); }

  /// The members of a job that only ends once `count` of them are inside it.
  static std::set<int> members_that_meet(int count) {
    std::latch all(count);
    std::mutex mutex;
    std::set<int> members;
    make_process_pool(count)->with_team([&](Team& team) {
      team.share(count, [&](int member) {
        all.arrive_and_wait();
        const std::scoped_lock lock(mutex);
        members.insert(member);
      });
    });
    return members;
  }
};

TEST_F(Teams, EveryMemberArrivesOnceWithANumberOfItsOwn) {
  EXPECT_THAT(members_that_meet(7), ::testing::ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST_F(Teams, AHelperThatIsKeptAwayHoldsUpNoJob) {
  JobBoard board;
  std::latch is_stalled(1);
  std::latch may_go_on(1);
  const std::jthread helper([&] {
    JobBoard::Helper first{1};
    board.help(first, [&] {
      is_stalled.count_down();
      may_go_on.wait();
      return true;
    });
  });
  is_stalled.wait();
  int calls = 0;
  for (int job = 0; job < 3; ++job) board.lead(2, [&](int /*member*/) { ++calls; }, [] {});
  may_go_on.count_down();
  EXPECT_EQ(calls, 3);
}

TEST_F(Teams, AJobEndsOnlyAfterItsHelpersAndNoneEntersItLater) {
  make_process_pool(4)->with_team([](Team& team) {
    for (int round = 0; round < 20'000; ++round) {
      std::atomic<int> next = 0;
      std::array<int, 16> parts{};
      team.share(2 + (round % 3), [&](int member) {
        EXPECT_LT(member, 2 + (round % 3));
        for (int part = next++; part < 16; part = next++) ++parts.at(part);
      });
      ASSERT_EQ(std::ranges::count(parts, 1), 16);
    }
  });
}

TEST_F(Teams, AForkedChildStartsThreadsOfItsOwn) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in the child of a threaded process";
#endif
  ASSERT_EQ(members_that_meet(2).size(), 2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(is_forked_child() && members_that_meet(3).size() == 3 ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(Teams, AParallelLoopPassesOnAFailure) {
  const auto fail_at_7 = [](size_t item) {
    if (item == 7) throw std::runtime_error("seven");
  };
  EXPECT_THAT([&] { parallel_for(50, fail_at_7); },
              ::testing::ThrowsMessage<std::runtime_error>("seven"));
}

/// The quota of a machine that has only these files.
std::optional<int> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("frit-cgroups-" + std::to_string(getpid()));
  for (const auto& [path, text] : files) {
    create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  const std::optional<int> quota = cgroup_quota(root);
  remove_all(root);
  return quota;
}

TEST(Cgroups, TheTightestQuotaUpToTheTopCounts) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/pod/app\n"},
                        {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "3:cpuset:/a\n2:cpu,cpuacct:/docker/unseen\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            1);
}

TEST(Cgroups, WithoutAQuotaThereIsNoLimit) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "1:cpu:/\n0::/\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

}  // namespace
}  // namespace frit::impl
