#include "text/parse.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <regex>

#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "helpers/random.hpp"
#include "reference/evaluate.hpp"
#include "support/error.hpp"
#include "text/print.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string version_1() {
  std::ifstream file(std::filesystem::path(FRIT_TESTS_DIR) / "text" / "version_1.frit");
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string fault_in(std::string_view source) {
  return error_message([&] { (void)text::parse(source); });
}

/// The fault in a statement on line 4.
std::string fault_after_declarations(std::string_view statement) {
  return fault_in(fmt::format("frit 1\nsize n\ninput x: f32[n, 3]\n{}", statement));
}

TEST(Parse, GivesVersion1ItsMeaning) {
  const Graph graph = text::parse(version_1());
  const std::vector inputs{tensor_of(DType::F32, {2, 4}, {0.25, 1, 2, 3, 0.25, 5, 6, 7}),
                           tensor_of(DType::I64, {2}, {3, 1}),
                           tensor_of(DType::F32, {2}, {100, 200})};
  const auto outputs = reference::evaluate(graph, std::vector<int64_t>{2, 4, 6}, inputs);
  ASSERT_EQ(outputs.size(), 7);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(5.5, -kInfinity, 13.5, 9.5));
  EXPECT_THAT(values_of(outputs[1]), ElementsAre(3.5, 11.5));
  EXPECT_THAT(outputs[1].shape(), ElementsAre(2, 1));
  EXPECT_THAT(values_of(outputs[2]), ElementsAre(0, 0));
  EXPECT_THAT(values_of(outputs[3]), ElementsAre(-1, 0, 2, 3, -1, -1, 4, 6, 7, -1));
  EXPECT_THAT(values_of(outputs[4]), ElementsAre(10.25, 20.5, 20.5, 10.25, 20.5));
  EXPECT_THAT(values_of(outputs[5]), ElementsAre(0x3e800000, 0x3e800000, 0x3e800000));
  EXPECT_THAT(values_of(outputs[6]), ElementsAre(103, 207));

  EXPECT_EQ(graph.sizes()[0], (SizeSymbol{.name = "n", .min = 1, .max = 4096, .hint = 2}));
  EXPECT_EQ(graph.sizes()[1].divisor, 2);
  EXPECT_EQ(graph.requirements().front().message, "rows must not overlap");
  EXPECT_EQ(to_string(graph.inputs()[0].strides), "[pitch, 1]");
  EXPECT_EQ(graph.inputs()[1].name, "row \"ids\"\\\n");
  EXPECT_EQ(to_string(graph.outputs()[0].strides), "[1, n]");
  EXPECT_EQ(graph.outputs()[6].reuses, 2);
}

TEST(Parse, IgnoresHowTheFileWasSaved) {
  const std::string source = version_1();
  const auto replaced = [&](const char* pattern, const char* replacement) {
    return std::regex_replace(source, std::regex(pattern), replacement);
  };
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + source, replaced("\n", "\r\n"), replaced("\n", "\r"), replaced("\n$", ""),
        replaced("\n", " \t\n\n  "), replaced(", ", ","), "# A title\n\n" + source}) {
    EXPECT_EQ(text::print(text::parse(variant)), text::print(text::parse(source)));
  }
}

TEST(Parse, LabelsEachOpAfterItsStatement) {
  const Graph graph = graph_of(R"(
    input x: f32[3]
    y = add(exp(x), exp(neg(x)))
    z @other = abs(y)
    output w = sqrt(z))");
  std::vector<std::string> labels;
  for (NodeId id = 1; id < graph.node_count(); ++id) labels.push_back(graph.label(id));
  EXPECT_THAT(labels, ElementsAre("y.exp", "y.neg", "y.exp.2", "y", "other", "w"));
  EXPECT_EQ(graph.current_label(), "");
}

TEST(Parse, ReservesNoKeyword) {
  const Graph graph = graph_of(R"(
    size size
    input input: f32[size]
    output = exp(input)
    exp: f32[size] = exp(output)
    output output = exp)");
  EXPECT_EQ(graph.node_count(), 3);
}

TEST(Parse, NeedsAKnownVersion) {
  EXPECT_THAT(fault_in(""), StartsWith("line 1, column 1: expected 'frit 1'"));
  EXPECT_THAT(fault_in("input x: f32[]"), StartsWith("line 1, column 1: expected 'frit 1'"));
  EXPECT_THAT(fault_in("\nfrit 2\nnew syntax ("),
              StartsWith("line 2, column 6: this is version 2"));
}

TEST(Parse, PlacesAndExplainsEachFault) {
  struct Case {
    std::string_view statement;
    int column;
    std::string_view reason;
  };
  for (const Case& fault : std::initializer_list<Case>{
           {"y = exp(z)", 9, "no tensor is called 'z'"},
           {"x = exp(x)", 1, "'x' is already defined, on line 3"},
           {"y = exp(x) x", 12, "expected the end of the line"},
           {"y = exp(x", 10, "the ')' for the '(' on line 4"},
           {"y = softmux(x)", 5, "unknown op 'softmux'"},
           {"y = exp(add(x, cast(x, dtype=i32)))", 9, "the types differ"},
           {"y = softmax(x, axis=0, axis=1)", 24, "'axis' is given twice"},
           {"y: f32[3, n] = exp(x)", 1, "declared as f32[3, n], but is f32[n, 3]"},
           {"y, z = exp(x)", 8, "the statement names 2"},
           {"y = 1", 5, "needs a type"},
           {"y = select(isnan(x), 1, 0)", 22, "no other operand gives 1 a type"},
           {"y = add(x, 1e39)", 12, "1e39 is not a value of type f32"},
           {"y = add(x, 1.2.3)", 12, "1.2.3 is not a value"},
           {"y = u8(256)", 8, "256 is not a value of type u8"},
           {"y = u8(-1)", 8, "-1 is not a value of type u8"},
           {"y = i32(1.5)", 9, "1.5 is not a value of type i32"},
           {"y = f16(0x10000)", 9, "0x10000 is not a value of type f16"},
           {"y = prim.fill(value=1)", 5, "needs the type of its result"},
           {"y = prim.exp(x, x)", 5, "takes 1 operand, not 2"},
           {"y = prim.concat(x, x)", 5, "needs the option 'axis'"},
           {"y = prim.reduce(x, op=sum, axes=[2])", 5, "no axis 2"},
           {"y = prim.reduce(x, op=mean, axes=[0])", 23, "unknown reduction 'mean'"},
           {"y: f32[3] = prim.view(x, map=[0, i1])", 34, "nor an index from i0 to i0"},
           {"y: f32[3] = prim.constant(values=[1])", 13, "1 values do not make"},
           {"input \"é\": fp32[2]", 12, "unknown type 'fp32'; did you mean 'f32'?"},
           {"input é: f32[2]", 7, "unexpected byte 0xc3"},
           {"input \"y: f32[2]", 7, "this quote is not closed"},
           {R"(input "\q": f32[2])", 8, "unknown escape"},
           {"input inf: f32[2]", 7, "as a name it needs quotes"},
           {"input y: f32[m]", 14, "'m' is not a declared size"},
           {"input y: f32[n/0]", 15, "the divisor is 0"},
           {"input y: f32[4611686018427387904*2]", 33, "overflows"},
           {"input y: f32[-1]", 1, "negative"},
           {"input y: f32[2] stride=[1]", 17, "input has no option 'stride'; it has strides"},
           {"size n", 1, "already a size named 'n'"},
           {"require n < 0", 1, "n < 0 does not hold"},
           {"output x strides=[3, 1] reuses=x", 8, "has that input's strides"},
           {"Output x", 1, "expected 'size', 'require', 'input', 'output'"},
       }) {
    const std::string message = fault_after_declarations(fault.statement);
    EXPECT_THAT(message, StartsWith(fmt::format("line 4, column {}: ", fault.column)))
        << fault.statement;
    EXPECT_THAT(message, HasSubstr(fault.reason));
  }
}

TEST(Parse, BoundsNestingAndGrowth) {
  const auto repeated = [](std::string_view piece) {
    return join(std::vector(100'000, piece), "");
  };
  EXPECT_THAT(fault_after_declarations("y = " + repeated("exp(")), HasSubstr("nest more than"));
  EXPECT_THAT(fault_after_declarations("require " + repeated("(")), HasSubstr("nest more than"));
  EXPECT_THAT(fault_after_declarations("require " + repeated("-")), HasSubstr("expected"));
  EXPECT_THAT(fault_after_declarations("require n" + repeated("*(n + 1)")), HasSubstr("overflows"));
  EXPECT_THAT(fault_after_declarations("require n" + repeated("+n")), HasSubstr("too complex"));
  EXPECT_THAT(fault_after_declarations("size m\nrequire n" + repeated("/m*n")),
              HasSubstr("nests more than 100 deep"));
}

TEST(Parse, ReadsOrPlacesAFaultInAnyDamagedText) {
  const std::string source = version_1();
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = source;
    const int64_t from = random.below(std::ssize(source));
    const std::string piece = source.substr(from, random.below(4));
    const int64_t to = random.below(std::ssize(source));
    damaged.replace(to, random.below(4), piece);
    const std::string fault = fault_in(damaged);
    ASSERT_TRUE(fault == "no error" || fault.starts_with("line ")) << fault << '\n' << damaged;
    ASSERT_THAT(fault, ::testing::Not(HasSubstr("internal error"))) << damaged;
  }
}

TEST(ParseSize, FollowsPython) {
  const Graph graph = graph_of("size n");
  const auto at_7 = [&](std::string_view source) {
    return evaluate(text::parse_size(source, graph), std::vector<int64_t>{7});
  };
  EXPECT_EQ(at_7("2*n + 1"), 15);
  EXPECT_EQ(at_7("n - 2 - 1"), 4);
  EXPECT_EQ(at_7("2*n/4*3"), 9);
  EXPECT_EQ(at_7("-n/2"), -4);
  EXPECT_EQ(at_7("-(n/2)"), -3);
  EXPECT_EQ(at_7("(1 - n)%4 + n %4"), 5);
  EXPECT_EQ(at_7(" max(min(n, 5), -1) "), 5);
}

TEST(ParseSize, NamesTheTextAndTheColumn) {
  const Graph graph = graph_of("size n");
  const auto fault = [&](std::string_view source) {
    return error_message([&] { (void)text::parse_size(source, graph); });
  };
  EXPECT_THAT(fault("2*m"), HasSubstr("\"2*m\": line 1, column 3: 'm' is not a declared size"));
  EXPECT_THAT(fault("n n"), HasSubstr("column 3: expected an operator"));
  EXPECT_THAT(fault(""), HasSubstr("expected an integer or a size"));
}

}  // namespace
}  // namespace frit::impl::testing
