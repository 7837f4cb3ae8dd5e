// Which products go to the vendor's library, and how. The stand-in driver's kernels do nothing, so
// a right result comes from the library.
#include "gpu/stand_in/blaslt.hpp"

#include <random>
#include <tuple>

#include "compiler/compile.hpp"
#include "gpu/driven.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using stand_in::blas;
using ::testing::ElementsAre;

constexpr std::string_view kSquareProduct = R"(
  input a: f32[512, 256]
  input b: f32[256, 512]
  output y = matmul(a, b))";

std::span<std::byte> bytes_of(const Tensor& tensor) {
  const ByteRange range = byte_range(tensor.ref());
  return {static_cast<std::byte*>(tensor.ref().data) + range.begin,
          static_cast<size_t>(range.end - range.begin)};
}

std::span<std::byte> device_bytes_of(const Tensor& tensor) {
  const std::span<std::byte> bytes = bytes_of(tensor);
  return {machine().reach(std::bit_cast<uint64_t>(bytes.data()), bytes.size()).data, bytes.size()};
}

/// Sums of -1, 0 and 1 are exact in any order.
void fill_with_units(DType type, std::span<std::byte> bytes, std::minstd_rand& random) {
  const auto size = static_cast<size_t>(byte_size(type));
  std::array<std::array<std::byte, sizeof(double)>, 3> units{};
  for (int value = -1; value <= 1; ++value) {
    Scalar::from_int(type, value).store(units[value + 1].data());
  }
  for (size_t at = 0; at < bytes.size(); at += size) {
    std::memcpy(&bytes[at], units[random() % 3].data(), size);
  }
}

std::vector<TensorRef> refs_of(const std::vector<Tensor>& tensors) {
  std::vector<TensorRef> refs;
  for (const Tensor& tensor : tensors) refs.push_back(tensor.ref());
  return refs;
}

class BlasLt : public Driven {
 public:
  BlasLt() { open_with(FRIT_STAND_IN_BLASLT); }
  ~BlasLt() override {
    gpus = {};
    EXPECT_EQ(blas().held_count, 0);
  }

 protected:
  void open_with(const char* file) {
    gpus = {};
    blas() = {};
    machine().setup.compile = nullptr;
    gpus = open_stand_in(GetParam(), {file});
  }

  static bool is_cuda() { return GetParam() == "cuda"; }
  static std::string library() { return is_cuda() ? "cublasLt" : "hipblasLt"; }
  static int library_calls(const std::string& name) {
    return machine().call_counts[library() + name];
  }
  static int products() { return library_calls("Matmul"); }
  static int kernels() { return calls("cuLaunchKernel", "hipModuleLaunchKernel"); }

  Executable load_graph(std::string_view statements, FpmathMode fpmath = FpmathMode::Strict) {
    return {compile(graph_of(statements), {.target = gpu().target(), .modes = {fpmath}}), gpu()};
  }

  static std::vector<Tensor> inputs_for(const Executable& executable,
                                        std::span<const int64_t> sizes = {}) {
    std::vector<Tensor> inputs;
    for (const TensorSpec& spec : executable.program().signature.inputs) {
      inputs.push_back(executable.allocate(spec, sizes));
    }
    return inputs;
  }

  static void run(const Executable& executable, std::span<const int64_t> sizes = {}) {
    std::ignore = executable.run_and_allocate(refs_of(inputs_for(executable, sizes)));
  }

  /// Whether the one dense output has the bits that the CPU's kernels give.
  bool agrees_with_cpu(std::string_view statements) {
    const Executable on_cpu(compile(graph_of(statements), {}), cpu_device());
    const Executable on_gpu = load_graph(statements);
    const std::vector<Tensor> host = inputs_for(on_cpu);
    const std::vector<Tensor> device = inputs_for(on_gpu);
    std::minstd_rand random(1);
    for (size_t position = 0; position < host.size(); ++position) {
      fill_with_units(host[position].ref().dtype, bytes_of(host[position]), random);
      std::ranges::copy(bytes_of(host[position]), device_bytes_of(device[position]).begin());
    }
    const Tensor expected = on_cpu.run_and_allocate(refs_of(host)).at(0);
    const Tensor actual = on_gpu.run_and_allocate(refs_of(device)).at(0);
    return std::ranges::equal(bytes_of(expected), device_bytes_of(actual));
  }
};
FRIT_FOR_EACH_VENDOR(BlasLt);

TEST_P(BlasLt, ComputesLargeProductsOfEveryTypeAndLayout) {
  constexpr std::array kGraphs{
      R"(input a: f32[640, 208]
         input b: f32[208, 512]
         output y = matmul(a, b))",
      R"(input x: bf16[2, 320, 208]
         input weights: bf16[512, 208]
         output y = matmul(x, permute(weights, axes=[1, 0])))",
      R"(input a: f16[2, 3, 320, 72] strides=[73728, 24576, 1, 328]
         input b: f16[2, 3, 72, 512]
         output y = matmul(a, b, dtype=f32))",
      R"(input a: f64[640, 208] strides=[210, 1]
         input b: f64[216, 512]
         output y = matmul(a, slice(b, axis=0, start=8, stop=216)) strides=[1, 640])",
      R"(input shared: f32[320, 208]
         input b: f32[2, 208, 512]
         output y = matmul(shared, b))"};
  for (const char* graph : kGraphs) EXPECT_TRUE(agrees_with_cpu(graph)) << graph;
  EXPECT_EQ(products(), kGraphs.size());
  EXPECT_EQ(kernels(), 0);
  EXPECT_THAT(blas().compute_types,
              is_cuda() ? ElementsAre(69, 68, 68, 70, 69) : ElementsAre(2, 2, 2, 7, 2));
}

TEST_P(BlasLt, AddsABiasAlongEitherAxis) {
  constexpr std::array kGraphs{
      R"(input x: bf16[640, 208]
         input w: bf16[208, 512] strides=[1, 208]
         input bias: bf16[512]
         output y = matmul(x, w, bias))",
      R"(input x: f32[640, 208]
         input w: f32[208, 512]
         input bias: f32[640, 1]
         output y = add(matmul(x, w), bias) strides=[1, 640])"};
  for (const char* graph : kGraphs) EXPECT_TRUE(agrees_with_cpu(graph)) << graph;
  EXPECT_EQ(products(), kGraphs.size());
  EXPECT_EQ(kernels(), 0);
}

TEST_P(BlasLt, MultipliesFp8) {
  EXPECT_TRUE(agrees_with_cpu(R"(
    input x: f8e4m3fn[640, 208]
    input w: f8e4m3fn[208, 512] strides=[1, 208]
    output y = matmul(x, w, dtype=bf16))"));
  EXPECT_EQ(products(), 1);
  EXPECT_EQ(kernels(), 0);
}

TEST_P(BlasLt, NarrowsOnlyAsTheModeAllows) {
  using enum FpmathMode;
  for (const FpmathMode mode : {Strict, TF32, F16, BF16, Any}) {
    run(load_graph(kSquareProduct, mode));
  }
  EXPECT_THAT(blas().compute_types,
              is_cuda() ? ElementsAre(69, 77, 74, 75, 75) : ElementsAre(2, 6, 4, 5, 5));
}

std::string graph_with(std::string_view product) {
  return fmt::format(R"(input a: f32[512, 256]
                        input b: f32[256, 512]
                        input wide: f32[256, 1024]
                        output y = {})",
                     product);
}

TEST_P(BlasLt, LeavesOtherProductsToTheirKernels) {
  // The first two are too shallow to repay a second kernel.
  constexpr std::array kProducts{"neg(matmul(a, b))", "matmul(a, b, dtype=f16)",
                                 "matmul(a, flip(b, axes=[0]))",
                                 "matmul(a, slice(wide, axis=1, start=1, stop=513))"};
  for (const char* product : kProducts) {
    run(load_graph(graph_with(product)));
    EXPECT_EQ(products(), 0) << product;
  }
  EXPECT_EQ(kernels(), kProducts.size());
}

TEST_P(BlasLt, GetsAProductWhoseFactorOrEpilogueTakesAKernelOfItsOwn) {
  constexpr std::array kProducts{"matmul(a, slice(wide, axis=1, start=0, stop=1024, step=2))",
                                 "matmul(a, pad(b, before=[0, 0], after=[0, 8]))",
                                 "matmul(triu(a), b)"};
  for (const char* product : kProducts) run(load_graph(graph_with(product)));
  run(load_graph(R"(input x: bf16[512, 512]
                    input w: bf16[512, 512]
                    input bias: bf16[512]
                    output y = gelu(matmul(x, w, bias)))"));
  EXPECT_EQ(products(), 4);
  EXPECT_EQ(kernels(), 4);
}

TEST_P(BlasLt, ChoosesByTheSizesOfEachRunAndPlansEachOnce) {
  const Executable product = load_graph(R"(
    size m
    input a: f32[m, 256]
    input b: f32[256, 512]
    output y = matmul(a, b))");
  run(product, {{511}});
  EXPECT_EQ(library_calls("Create"), 0);
  for (const int64_t m : {512, 0, 513, 512}) run(product, {{m}});
  EXPECT_EQ(kernels(), 1);
  EXPECT_EQ(products(), 3);
  EXPECT_EQ(library_calls("MatmulAlgoGetHeuristic"), 2);
}

TEST_P(BlasLt, TheKernelServesWhereTheLibraryIsMissingOrDeclines) {
  open_with("/no/such/library.so");
  run(load_graph(kSquareProduct));
  open_with(FRIT_STAND_IN_BLASLT);
  blas().has_algorithms = false;
  run(load_graph(kSquareProduct));
  for (const std::string failing : {"Create", "MatmulAlgoGetHeuristic"}) {
    open_with(FRIT_STAND_IN_BLASLT);
    machine().inject = [=](const std::string& call) {
      return call == library() + failing ? stand_in::Unknown : stand_in::Success;
    };
    run(load_graph(kSquareProduct));
  }
  EXPECT_EQ(kernels(), 4);
  EXPECT_EQ(products(), 0);
}

TEST_P(BlasLt, AFailedCallIsAStatusAndLeaksNothing) {
  const Executable product = load_graph(kSquareProduct);
  for (const std::string failing :
       {"MatmulDescCreate", "MatrixLayoutSetAttribute", "MatmulPreferenceSetAttribute", "Matmul"}) {
    machine().inject = [=](const std::string& call) {
      return call == library() + failing ? stand_in::OutOfMemory : stand_in::Success;
    };
    EXPECT_THAT([&] { run(product); },
                fails_with(Status::OutOfMemory,
                           fmt::format("on {}: {}{} failed", name(), library(), failing)));
  }
  machine().inject = nullptr;
  run(product);
  EXPECT_EQ(blas().compute_types.size(), 1);
}

TEST_P(BlasLt, AProductCanBeCapturedOnTheCallersStream) {
  const Shared product = load(compile(graph_of(kSquareProduct), {.target = gpu().target()}));
  const std::vector<Tensor> factors = inputs_for(*product);
  const std::vector<Tensor> result{product->allocate(product->program().signature.outputs[0], {})};
  const auto first_of = [](const Tensor& tensor) -> float& {
    return *reinterpret_cast<float*>(device_bytes_of(tensor).data());
  };
  for (const Tensor& tensor : {factors[0], factors[1], result[0]}) {
    std::ranges::fill(device_bytes_of(tensor), std::byte{0});
  }
  first_of(factors[0]) = first_of(factors[1]) = 3;

  void* native = machine().create({.kind = stand_in::Object::Kind::Stream, .device = 1});
  {
    Stream wrapped = new_stream({.native = native});
    const auto submit_product = [&] {
      wrapped.submit(
          {.executable = product, .inputs = refs_of(factors), .outputs = refs_of(result)});
    };
    if (!is_cuda()) {  // hipBLASLt must have started on this stream.
      machine().begin_capture(native);
      submit_product();
      std::ignore = machine().end_capture(native);
      EXPECT_EQ(library_calls("Create"), 0);
      submit_product();
      wrapped.wait();
      first_of(result[0]) = 0;
    }
    machine().begin_capture(native);
    submit_product();
    const stand_in::Step replay = machine().end_capture(native);
    wrapped.wait();
    EXPECT_EQ(first_of(result[0]), 0);
    replay();
    EXPECT_EQ(first_of(result[0]), 9);
  }
  machine().destroy(native, stand_in::Object::Kind::Stream);
}

TEST_P(BlasLt, OnlyCublasLtSharesAHandleAmongStreams) {
  const Shared product = load(compile(graph_of(kSquareProduct), {.target = gpu().target()}));
  const std::vector<Tensor> factors = inputs_for(*product);
  const std::vector<Tensor> result{product->allocate(product->program().signature.outputs[0], {})};
  std::array streams{new_stream(), new_stream()};
  for (const int turn : {0, 1, 0}) {
    streams[turn].submit(
        {.executable = product, .inputs = refs_of(factors), .outputs = refs_of(result)});
  }
  EXPECT_EQ(library_calls("Create"), is_cuda() ? 1 : 2);
}

TEST_P(BlasLt, TheProductsOfARunShareAWorkspace) {
  const Executable products_in_a_row = load_graph(R"(
    input a: f32[1024, 256]
    input b: f32[256, 256]
    output y = matmul(matmul(matmul(a, b), b), b))");
  blas().workspace_bytes = machine().setup.gpus[1].memory_bytes / 3;
  run(products_in_a_row);
  EXPECT_EQ(products(), 3);
}

}  // namespace
}  // namespace frit::impl::testing
