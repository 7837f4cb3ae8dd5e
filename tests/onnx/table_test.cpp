#include "onnx/table.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <string>

namespace frit::impl::onnx {
namespace {

TEST(OnnxTable, IsInTheManual) {
  std::ifstream file(FRIT_TESTS_DIR "/../docs/onnx.md");
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  EXPECT_TRUE(manual.ends_with(describe_ops())) << "docs/onnx.md should end with:\n\n"
                                                << describe_ops();
}

}  // namespace
}  // namespace frit::impl::onnx
