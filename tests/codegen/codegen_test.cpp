#include "codegen/codegen.hpp"

#include <gmock/gmock.h>

#include <array>
#include <numeric>

#include "device/cpu/loaded_code.hpp"
#include "kernel/lane_operators.hpp"

namespace frit::impl::lane {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// out[i] = in[i] * table[i % 4] + 0.5 for i in the task range, four lanes at a time.
Function scale_by_table() {
  Builder builder;
  const Value table = builder.table(DType::I32, {1, 10, 100, 1000});
  const Value factors =
      cast(builder.load({table, builder.index(0)}, 4, Memory::Stable), DType::F32);
  builder.loop({builder.first_task(), builder.end_task(), 4}, {}, [&](Value i, const Values&) {
    const Value mask = builder.lane_ids({DType::I64, 4}) + i < builder.end_task();
    const Value x = builder.load({builder.buffer(0, DType::F32), i}, 4, Memory::Stable, mask);
    builder.store({builder.buffer(1, DType::F32), i}, (x * factors) + 0.5, mask);
    return Values{};
  });
  return std::move(builder).finish();
}

TEST(Codegen, RunsAMaskedLoopWithConstants) {
  std::array<float, 8> in{};
  std::iota(in.begin(), in.end(), 1.0F);
  std::array<float, 8> out{};
  const std::array<void*, 2> buffers{in.data(), out.data()};
  const LoadedCode code(generate_code(scale_by_table(), host_target()));
  code.entry()(buffers.data(), nullptr, 0, 6, nullptr, nullptr);
  EXPECT_THAT(out, ElementsAre(1.5, 20.5, 300.5, 4000.5, 5.5, 60.5, 0, 0));
}

TEST(Codegen, LinksForEveryTarget) {
  for (const Target& target : cpu_targets()) {
    EXPECT_FALSE(generate_code(scale_by_table(), target).empty()) << target.name;
  }
}

TEST(Codegen, NeverContractsAProductAndASum) {
  const Function function = scale_by_table();
  const NamedFunction named{"scale", &function};
  const std::string assembly = generate_assembly({&named, 1}, find_target("avx2"));
  EXPECT_THAT(assembly, HasSubstr("vmulps"));
  EXPECT_THAT(assembly, Not(HasSubstr("vfmadd")));
}

}  // namespace
}  // namespace frit::impl::lane
