// What a service needs: names, a subset of the outputs, metadata, constant data, and memory as a
// file.
#include <array>
#include <fstream>
#include <iterator>

#include "on_engine.hpp"
#include "onnx_bytes.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;
using ::testing::Pair;

constexpr std::string_view kSumAndDifference =
    "frit 1\nsize n\ninput a: f32[n]\ninput b: f32[n]\n"
    "output difference = sub(a, b)\noutput total = sum(add(a, b), axes=[0])";

std::string with_alphabet(const std::string& model, const std::string& alphabet) {
  return model + proto_field(2, "writer") +
         proto_field(14, proto_field(1, "character") + proto_field(2, alphabet));
}

class Service : public OnEngine {
 protected:
  [[nodiscard]] static std::string saved_bytes(const graph& source,
                                               const compile_options& options = {}) {
    const std::string path = ::testing::TempDir() + "service.fritx";
    save_executable(source, path, options);
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  graph source = graph::parse(kSumAndDifference);
  executable program{device, source};
  tensor a = put<float>({5, 7});
  tensor b = put<float>({1, 2});
};

TEST_F(Service, TakesInputsInAnyOrder) {
  auto results = program.run_by_name(queue, {{"b", b}, {"a", a}});
  ASSERT_THAT(results, ElementsAre(Key("difference"), Key("total")));
  EXPECT_THAT(elements<float>(results["difference"]), ElementsAre(4, 5));
  EXPECT_THAT(elements<float>(results["total"]), ElementsAre(15));
  results = program.run_by_name(queue, {{"b", a}, {"a", b}}, {"difference"});
  ASSERT_THAT(results, ElementsAre(Key("difference")));
  EXPECT_THAT(elements<float>(results["difference"]), ElementsAre(-4, -5));
}

TEST_F(Service, ListsTheValidNames) {
  const auto refuses = [&](list<named_tensor> given, list<std::string> wanted,
                           const std::string& words) {
    EXPECT_THAT([&] { program.run_by_name(queue, given, wanted); },
                fails_with(frit_invalid_arguments, words));
  };
  refuses({{"a", a}, {"c", b}}, {}, "there is no input 'c'; the inputs are [a, b]");
  refuses({{"a", a}, {"a", b}}, {}, "input 'a' is named twice; the inputs are [a, b]");
  refuses({{"a", a}}, {}, "the call lacks the inputs [b]");
  refuses({{"a", a}, {"b", b}}, {"totl"},
          "the outputs are [difference, total]; did you mean 'total'?");
  refuses({{"a", a}, {"b", b}}, {"total", "total"}, "output 'total' is named twice");
}

TEST_F(Service, RunsByNameIntoTheCallersTensor) {
  const tensor mine = put<float>({0, 0});
  const std::array<frit_named_tensor_t, 2> inputs{{{"b", b.get()}, {"a", a.get()}}};
  frit_named_tensor_t output{"difference", mine.get()};
  ASSERT_EQ(frit_executable_run_by_name(program.get(), queue.get(), 2, inputs.data(), 1, &output, 0,
                                        nullptr),
            frit_success);
  EXPECT_EQ(output.tensor, mine.get());
  EXPECT_THAT(elements<float>(mine), ElementsAre(4, 5));
}

TEST_F(Service, LeavesOutFrozenInputsAndTiedOnes) {
  const executable frozen(device, source, {.frozen = {{"b", b}}, .dims = {{"n", 2}}});
  EXPECT_THAT(elements<float>(frozen.run_by_name(queue, {{"a", a}})["difference"]),
              ElementsAre(4, 5));

  const state running(executable(device, source, {.state = {{"difference", "a"}}}));
  running.run_by_name(queue, {{"b", b}});
  EXPECT_THAT(elements<float>(running.run_by_name(queue, {{"b", a}}, {"total"})["total"]),
              ElementsAre(9));
}

TEST_F(Service, ComputesOnlyTheSelectedOutputs) {
  const graph two_kernels = graph::parse(
      "frit 1\ninput a: f32[2]\ninput b: f32[2]\noutput sorted = flip(cumsum(a, axis=0), "
      "axes=[0])\noutput twice = add(b, b)");
  const executable selected(device, two_kernels, {.outputs = {"twice"}});
  EXPECT_LT(selected.kernel_count(), executable(device, two_kernels).kernel_count());
  EXPECT_EQ(selected.kernel_count(), 1);
  const std::vector<tensor> results = selected.run(queue, {a, b});
  ASSERT_EQ(results.size(), 1);
  EXPECT_THAT(elements<float>(results[0]), ElementsAre(2, 4));
  EXPECT_THAT([&] { executable(device, source, {.outputs = {"sum"}}); },
              fails_with(frit_invalid_arguments, "the outputs are [difference, total]"));
}

TEST_F(Service, NeverWritesConstantData) {
  static constexpr std::array<float, 2> kInReadOnlyMemory{5, 7};
  const tensor constant = tensor::wrap(host, kInReadOnlyMemory.data(), {2});
  const stream on_host(host);
  const executable subtract(host, source, {.outputs = {"difference"}});
  EXPECT_THAT(elements<float>(subtract.run(on_host, {constant, constant})[0]), ElementsAre(0, 0));

  const tensor other = constant.to(host, on_host);
  EXPECT_THAT([&] { subtract.run_into(on_host, {other, other}, {constant}); },
              fails_with(frit_invalid_arguments,
                         "would write output 'difference', but that is constant data"));
  const executable update(host,
                          graph::parse("frit 1\ninput x: f32[2]\noutput y = neg(x) reuses=x"));
  EXPECT_THAT([&] { update.run(on_host, {constant}); },
              fails_with(frit_invalid_arguments, "would write input 'x'"));
  EXPECT_THAT([&] { other.copy_to(constant, on_host); },
              fails_with(frit_invalid_arguments, "constant data"));
}

TEST_F(Service, LoadsFromMemoryThatThenGoes) {
  const executable model = executable::compile_memory(device, onnx_bytes("Add"));
  const executable text = executable::compile_memory(device, std::string(kSumAndDifference));
  const executable saved = load_executable_memory(device, saved_bytes(source));
  // A long row needs a variant, which is made from what was read.
  const std::vector<int64_t> many(100'000, 3);
  EXPECT_EQ(elements<int64_t>(model.run(queue, {put(many), put<int64_t>({4})})[0]),
            std::vector<int64_t>(100'000, 7));
  for (const executable& each : {text, saved}) {
    EXPECT_THAT(elements<float>(each.run(queue, {a, b})[0]), ElementsAre(4, 5));
  }
  EXPECT_EQ(load_saved_graph_memory(saved_bytes(source)).first.print(), source.print());
  EXPECT_THAT(
      [&] { std::ignore = load_executable_memory(device, saved_bytes(source).substr(0, 200)); },
      fails_with(frit_invalid_arguments, "cut off"));
}

TEST_F(Service, PassesMetadataOn) {
  const std::string alphabet("a\n\0\xE4\xB8\xAD", 6);
  const std::string bytes = with_alphabet(onnx_bytes("Add"), alphabet);
  const auto is_the_models =
      ElementsAre(Pair("character", alphabet), Pair("onnx.producer_name", "writer"));
  EXPECT_THAT(onnx_model::parse(bytes).metadata(), is_the_models);
  EXPECT_THAT(onnx_model::parse(bytes).compile(device).metadata(), is_the_models);
  EXPECT_THAT(executable::compile_memory(device, bytes).metadata(), is_the_models);
  const std::string saved = saved_bytes(graph::load_memory(bytes));
  EXPECT_THAT(load_executable_memory(device, saved).metadata(), is_the_models);
  EXPECT_THAT(load_saved_graph_memory(saved).first.metadata(), is_the_models);

  EXPECT_TRUE(program.metadata().empty());
  source.set_metadata("labels", "cat dog");
  EXPECT_THAT(executable(device, source).variant(queue, {a, b}).metadata(),
              ElementsAre(Pair("labels", "cat dog")));
}

TEST_F(Service, TakesExternalDataFromMemory) {
  const std::string weight =
      proto_number(1, 2) + proto_number(2, to_onnx(dtype::f32)) + proto_field(8, "w") +
      proto_field(13, proto_field(1, "location") + proto_field(2, "w.bin")) + proto_number(14, 1);
  const std::string node = proto_field(1, "w") + proto_field(2, "y") + proto_field(4, "Neg");
  const std::string body =
      proto_field(1, node) + proto_field(5, weight) + proto_field(12, proto_field(1, "y"));
  const std::string bytes =
      proto_number(1, 10) + proto_field(7, body) + proto_field(8, proto_number(2, 21));
  static int releases;
  releases = 0;
  const std::array<float, 2> data{1, 2};
  frit_onnx_file_t file{"w.bin", data.data(), sizeof data, [](const void*) { ++releases; }};
  {
    const executable negate = onnx_model::parse(bytes, {file}).compile(device);
    EXPECT_THAT(elements<float>(negate.run(queue, {})[0]), ElementsAre(-1, -2));
  }
  EXPECT_EQ(releases, 1);
  file.size = 4;
  EXPECT_THAT([&] { std::ignore = onnx_model::parse(bytes, {file}); },
              fails_with(frit_invalid_graph, "'w.bin' is cut off"));
  EXPECT_EQ(releases, 2);
}

}  // namespace
}  // namespace frit
