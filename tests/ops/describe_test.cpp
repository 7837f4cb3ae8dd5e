// docs/operators.md against the table of ops.
#include "ops/describe.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <string>

#include "ops/table.hpp"

namespace frit::impl {
namespace {

std::string read_operators_page() {
  std::ifstream file(FRIT_TESTS_DIR "/../docs/operators.md");
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(OperatorsPage, EndsWithTheTableOfOps) {
  const std::string table = ops::describe_ops();
  EXPECT_TRUE(read_operators_page().ends_with(table)) << "docs/operators.md should end with:\n\n"
                                                      << table;
}

TEST(OperatorsPage, ExplainsEveryOpBeforeTheTable) {
  const std::string page = read_operators_page();
  const std::string table = ops::describe_ops();
  const size_t table_start = page.find(table.substr(0, table.find('\n')));
  ASSERT_NE(table_start, std::string::npos);
  const std::string prose = page.substr(0, table_start);
  for (const ops::OpEntry& op : ops::op_table()) {
    const std::string name(op.name);
    EXPECT_NE(prose.find('`' + name + '`'), std::string::npos)
        << "docs/operators.md should explain the op " << name;
  }
}

}  // namespace
}  // namespace frit::impl
