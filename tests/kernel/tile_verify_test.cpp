#include <gmock/gmock.h>

#include "helpers/errors.hpp"
#include "kernel/tile_builder.hpp"

namespace frit::impl::tile {
namespace {

using ::testing::HasSubstr;

/// What the verifier says of a row sum that `damage` has changed. Its values are a load, a map, the
/// sum and a store.
std::string complaint_about(const std::function<void(Kernel&)>& damage) {
  Kernel kernel{{{7}, {30, /*parallel=*/false}}};
  Builder ir(kernel);
  const ValueId x = ir.load(0, DType::F32, (30 * kernel.index(0)) + kernel.index(1));
  ir.store(1, kernel.index(0), ir.reduce(Reduction::Sum, ir.map(Op::Exp, {x}), AxisSet::of(1)), {});
  damage(kernel);
  return testing::error_message([&] { verify(kernel); });
}

TEST(TileVerifier, PassesASoundKernel) {
  EXPECT_EQ(complaint_about([](Kernel& /*kernel*/) {}), "no error");
}

TEST(TileVerifier, NoticesEachKindOfDamage) {
  const std::initializer_list<std::pair<std::string_view, std::function<void(Kernel&)>>> cases{
      {"used before it is defined", [](Kernel& k) { k.values[1].operands = {2}; }},
      {"not one of its kernel's axes", [](Kernel& k) { k.axes[1].extent = 31; }},
      {"not among the operands",
       [](Kernel& k) { k.values[3].expr = Expr::index(checked_slot(0), 7); }},
      {"a map has the wrong types", [](Kernel& k) { k.values[1].type = DType::F64; }},
      {"a reduction is malformed", [](Kernel& k) { k.values[2].inner = {}; }},
      {"a reduction has the wrong type",
       [](Kernel& k) { k.values[2].kind = inst::Reduce{Reduction::ArgMax}; }},
      {"a dot is malformed", [](Kernel& k) { k.values[2].kind = inst::Dot(); }},
      {"a sort is malformed", [](Kernel& k) { k.values[2].kind = inst::Sort(); }},
      {"not that of a sort", [](Kernel& k) { k.values[1].kind = inst::SortedKey(); }},
      {"a value changes its type", [](Kernel& k) { k.values[3].type = DType::I32; }},
      {"loops over a parallel axis", [](Kernel& k) { k.axes[1].parallel = true; }},
      {"an axis that it lacks", [](Kernel& k) { k.values[3].operands = {1}; }},
  };
  for (const auto& [words, damage] : cases) EXPECT_THAT(complaint_about(damage), HasSubstr(words));
}

}  // namespace
}  // namespace frit::impl::tile
