// Streams that turn the runs which come again into graphs.
#include "gpu/driven.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;

class GpuReplays : public Driven {
 protected:
  static int launches() { return calls("cuLaunchKernel", "hipModuleLaunchKernel"); }
  static int replays() { return calls("cuGraphLaunch", "hipGraphLaunch"); }

  void overwrite(const Tensor& tensor, Numbers numbers) {
    new_stream().copy(view(numbers.data(), std::ssize(numbers)), tensor);
  }
};
FRIT_FOR_EACH_VENDOR(GpuReplays);

TEST_P(GpuReplays, ARunThatComesAgainIsOneCallAndSeesNewElements) {
  const Shared add = load(chain(3));
  const std::array rows{put({0, 0}), put({0, 0}), put({0, 0})};
  Stream stream = new_stream({.replaying = true});
  for (int run = 0; run < 6; ++run) {
    overwrite(rows[0], {run, 10 * run});
    submit(stream, add, rows[0], rows[1]);
    stream.wait();
    EXPECT_THAT(get(rows[1]), ElementsAre(run + 3, (10 * run) + 3));
  }
  EXPECT_EQ(launches(), 2 * 3);  // The first run, and the capture.
  EXPECT_EQ(replays(), 5);

  submit(stream, add, rows[0], rows[2]);
  submit(stream, add, view(rows[1].ref().data, 1), view(rows[0].ref().data, 1));
  stream.wait();
  EXPECT_THAT(get(rows[2]), ElementsAre(8, 53));
  EXPECT_THAT(get(rows[0]), ElementsAre(11, 50));
  EXPECT_EQ(replays(), 5);
}

TEST_P(GpuReplays, TheGraphsOfAStreamShareAWorkspace) {
  Program program = chain(2);
  program.temporaries[0] = 4 << 20;
  const Shared add = load(program);
  Stream stream = new_stream({.replaying = true});
  std::vector<Tensor> rows{put({0})};
  for (int step = 0; step < 8; ++step) {
    rows.push_back(put({0}));
    for (int run = 0; run < 2; ++run) submit(stream, add, rows[step], rows[step + 1]);
  }
  stream.wait();
  EXPECT_THAT(get(rows.back()), ElementsAre(16));
  EXPECT_EQ(replays(), 8);
  EXPECT_LT(machine().bytes_in_use(1), 3 * (4 << 20));  // The first runs have one too.
}

TEST_P(GpuReplays, AFaultIsThatOfItsOwnRun) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0})};
  Stream stream = new_stream({.replaying = true});
  for (int run = 0; run < 2; ++run) submit(stream, add, rows[0], rows[1]).wait_and_rethrow();
  overwrite(rows[0], {-5});
  const std::array ends{submit(stream, add, rows[0], rows[1]),
                        submit(stream, add, rows[0], rows[1])};
  const auto fault = fails_with(Status::InvalidArguments, "index -5");
  EXPECT_THAT([&] { stream.wait(); }, fault);
  for (const Event& end : ends) EXPECT_THAT([&] { end.wait_and_rethrow(); }, fault);
  overwrite(rows[0], {1});
  EXPECT_NO_THROW(submit(stream, add, rows[0], rows[1]).wait_and_rethrow());
  EXPECT_EQ(replays(), 3);
}

TEST_P(GpuReplays, TheKernelsServeWhereNoGraphCanBeMade) {
  const Shared add = load(chain(2));
  const std::array rows{put({1}), put({0})};
  Stream stream = new_stream({.replaying = true});
  int attempts = 0;
  machine().inject = [&](const std::string& call) {
    if (!call.ends_with("InstantiateWithFlags")) return stand_in::Success;
    ++attempts;
    return stand_in::OutOfMemory;
  };
  for (int run = 0; run < 5; ++run) {
    overwrite(rows[0], {run});
    submit(stream, add, rows[0], rows[1]).wait_and_rethrow();
    EXPECT_THAT(get(rows[1]), ElementsAre(run + 2));
  }
  EXPECT_EQ(attempts, 1);
}

}  // namespace
}  // namespace frit::impl::testing
