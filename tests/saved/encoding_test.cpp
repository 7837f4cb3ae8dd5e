#include "support/encoding.hpp"

#include <gmock/gmock.h>

#include "helpers/errors.hpp"

namespace frit::impl {
namespace {

TEST(Encoding, RefusesAnAlternativeThatAVariantLacks) {
  using Either = std::variant<bool, int>;
  const auto decode = [](int kind) {
    Encoder out;
    out.put(kind, 7);
    return Decoder(out.bytes()).take<Either>();
  };
  EXPECT_EQ(decode(1), Either(7));
  for (const int kind : {2, -1}) {
    EXPECT_EQ(testing::error_message([&] { decode(kind); }),
              "its data has a value of an unknown kind");
  }
}

}  // namespace
}  // namespace frit::impl
