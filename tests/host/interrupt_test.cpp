// A host can end a compile early, and can exit while its threads are inside Frit.
#include <thread>

#include "api/failure.hpp"
#include "host/process.hpp"

namespace frit::host {
namespace {

using Interrupts = WithCache;

TEST_F(Interrupts, EndACompileAndLeaveTheGraphUsable) {
  graph many;
  const value x = many.input("x", dtype::f32, {300});
  for (int length = 200; length < 300; ++length) {
    many.output("y" + std::to_string(length),
                sum(tanh(many.apply("slice", {x}, {{"axis", 0}, {"stop", length}})[0])));
  }
  const engine cpu("cpu");
  frit_set_interrupt_check([](void* /*context*/) { return 1; }, nullptr);
  EXPECT_THAT([&] { return executable(cpu, many); }, fails_with(frit_runtime_error, "interrupted"));
  frit_set_interrupt_check(nullptr, nullptr);
  EXPECT_EQ(executable(cpu, many).outputs().size(), 100);
}

[[noreturn]] void exit_while_a_thread_compiles() {
  std::thread([] {
    for (int scale = 2; compiles_and_runs_right(scale);) ++scale;
    std::_Exit(1);
  }).detach();
  std::exit(compiles_and_runs_right(1) ? 0 : 1);
}

TEST_F(Interrupts, TheProcessMayExitWhileAThreadCompiles) {
  EXPECT_EXIT(exit_while_a_thread_compiles(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace frit::host
