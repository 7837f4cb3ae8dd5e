// Trying an executable out: inputs for it, and a comparison with the reference evaluator.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/host_copy.hpp"
#include "api/run.hpp"
#include "api/tensors.hpp"
#include "api/variants.hpp"
#include "device/cpu/cpu_device.hpp"
#include "reference/compare.hpp"
#include "reference/evaluate.hpp"

namespace frit::impl::api {
namespace {

using reference::HostTensor;

Tensor allocate_on_host(const Executable& executable, const TensorSpec& spec,
                        std::span<const int64_t> sizes) {
  return executable.allocate(spec, sizes, {.allocator = &cpu_device()});
}

/// The host's `tensor`, in the memory where `executable` takes `spec`.
Tensor deliver(const Executable& executable, const TensorSpec& spec, const Tensor& tensor) {
  Device& device = executable.device();
  if (spec.is_scalar || device.accelerator() == nullptr) return tensor;
  return transfer(tensor.ref(), device, device);
}

void write(const HostTensor& dense, const TensorRef& tensor) {
  for_each_element(tensor, [&](std::byte* data, int64_t offset, int64_t position) {
    dense.get(position).store(data, offset);
  });
}

/// A copy of `dense` with the strides of `spec`.
Tensor lay_out(const Executable& executable, const TensorSpec& spec, const HostTensor& dense,
               std::span<const int64_t> sizes) {
  const Tensor tensor = allocate_on_host(executable, spec, sizes);
  write(dense, tensor.ref());
  require(std::ranges::equal(dense_copy(tensor.ref()).bytes(), dense.bytes()),
          Status::InvalidArguments,
          "input '{}' has strides [{}], so some elements share memory, but their values differ",
          spec.name, join(spec.strides));
  return deliver(executable, spec, tensor);
}

/// A bound below which an integer passes every index check of the program.
int64_t index_limit(const Program& program, std::span<const int64_t> sizes) {
  constexpr int64_t kWithoutChecks = 100;
  std::optional<int64_t> limit;
  for (const Launch& launch : program.launches) {
    for (const IndexCheck& check : launch.checks) {
      const int64_t size = value_of(check.size, sizes);
      limit = std::min(size, limit.value_or(size));
    }
  }
  return std::max<int64_t>(limit.value_or(kWithoutChecks), 1);
}

/// A float in [-2, 2), or an integer in [0, limit) as far as the type goes. The standard
/// distributions would not do, since their results vary between libraries.
Scalar random_scalar(DType dtype, int64_t limit, std::mt19937_64& random) {
  if (is_complex(dtype)) {
    const Scalar real = random_scalar(real_type(dtype), limit, random);
    return Scalar::from_parts(real, random_scalar(real_type(dtype), limit, random));
  }
  const double unit = std::ldexp(static_cast<double>(random() >> 11), -53);
  if (is_float(dtype)) return Scalar::from_double(dtype, (4 * unit) - 2);
  const double type_limit = Scalar::highest(dtype).to_double() + 1;
  const double count = dtype == DType::Bool ? 2 : std::min(static_cast<double>(limit), type_limit);
  return Scalar::from_int(dtype, static_cast<int64_t>(unit * count));
}

Tensor random_input(const Executable& executable, size_t position, std::span<const int64_t> sizes,
                    uint64_t seed) {
  const TensorSpec& spec = executable.program().signature.inputs[position];
  const int64_t limit = index_limit(executable.program(), sizes);
  std::seed_seq seeds{seed, seed >> 32, uint64_t{position}};
  std::mt19937_64 random(seeds);
  const Tensor tensor = allocate_on_host(executable, spec, sizes);
  for_each_element(tensor.ref(), [&](std::byte* data, int64_t offset, int64_t /*position*/) {
    random_scalar(spec.dtype, limit, random).store(data, offset);
  });
  return deliver(executable, spec, tensor);
}

constexpr std::string_view kMismatch = "the graph and the executable differ in symbols or outputs";

/// `values` in the slots of `graph`. Those may differ, since a saved graph lacks the computed sizes
/// that nothing needs.
std::vector<int64_t> sizes_for(const Graph& graph, const Signature& signature,
                               std::span<const int64_t> values) {
  std::vector<int64_t> sizes(graph.sizes().size());
  size_t given_count = 0;
  for (int slot = 0; slot < std::ssize(sizes); ++slot) {
    if (graph.scopes().definer_of(slot)) continue;
    const auto found =
        std::ranges::find(signature.sizes, graph.sizes()[slot].name, &SizeSymbol::name);
    require(found != signature.sizes.end(), Status::InvalidArguments, "{}", kMismatch);
    sizes[slot] = values[found - signature.sizes.begin()];
    ++given_count;
  }
  require(given_count + signature.computed_sizes.size() == signature.sizes.size(),
          Status::InvalidArguments, "{}", kMismatch);
  return sizes;
}

frit_comparison_t compare(const TensorRef& actual, const HostTensor& expected) {
  require(std::ranges::equal(actual.shape, expected.shape()), Status::RuntimeError,
          "an output has the shape [{}], but the reference gives [{}]", join(actual.shape),
          join(expected.shape()));
  const reference::Comparison comparison = reference::compare(dense_copy(actual), expected);
  if (!comparison.worst) return {.position = -1};
  const reference::Comparison::Element& worst = *comparison.worst;
  const std::vector<int64_t> strides = row_major_strides(actual.shape);
  return {.mismatches = comparison.mismatches,
          .position =
              std::inner_product(strides.begin(), strides.end(), worst.index.begin(), int64_t{0}),
          .actual = worst.actual.to_double(),
          .expected = worst.expected.to_double(),
          .tolerance = worst.allowed};
}

}  // namespace
}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_executable_make_inputs(frit_executable_t executable, uint64_t seed,
                                          int input_count, const frit_tensor_t* given,
                                          int size_count, const frit_size_t* sizes,
                                          frit_tensor_t* inputs, int64_t* symbol_values) {
  return guard([&] {
    const Executable& source = argument(executable, "executable").executable;
    const Signature& signature = source.program().signature;
    const std::span<frit_tensor_t> results = array_argument(inputs, input_count, "inputs");
    const auto values =
        array_argument(symbol_values, std::ssize(executable->symbols), "symbol_values");

    std::vector<TensorRef> refs(results.size());
    std::vector<const TensorRef*> known;
    for (const frit_tensor* tensor : array_argument(given, input_count, "given")) {
      known.push_back(tensor == nullptr ? nullptr : &(refs[known.size()] = tensor->tensor.ref()));
    }
    const SizeValues chosen = source.binder().suggest(known, sizes_argument(sizes, size_count));

    std::vector<std::unique_ptr<frit_tensor>> made;
    for (size_t position = 0; position < known.size(); ++position) {
      made.push_back(std::make_unique<frit_tensor>(
          known[position] == nullptr
              ? random_input(source, position, chosen, seed)
              : lay_out(source, signature.inputs[position], dense_copy(refs[position]), chosen)));
    }
    std::ranges::transform(made, results.begin(), &std::unique_ptr<frit_tensor>::release);
    auto value = values.begin();
    for (int slot = 0; slot < std::ssize(signature.sizes); ++slot) {
      if (!std::ranges::binary_search(signature.computed_sizes, slot)) *value++ = chosen[slot];
    }
  });
}

frit_status_t frit_executable_check(frit_executable_t executable, frit_graph_t graph,
                                    int input_count, const frit_tensor_t* inputs, int size_count,
                                    const frit_size_t* sizes, frit_comparison_t* comparisons) {
  return guard([&] {
    const Executable& source = argument(executable, "executable").executable;
    const Signature& signature = source.program().signature;
    require_no_ties(source);
    const Graph meaning = chosen_graph(argument(graph, "graph"), executable->choices);
    require(meaning.outputs().size() == signature.outputs.size(), Status::InvalidArguments, "{}",
            kMismatch);
    const auto results = array_argument(comparisons, std::ssize(signature.outputs), "comparisons");
    TensorRefs refs = tensors_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    const SizeValues values = source.binder().bind(refs, {}, named);

    const std::vector<int64_t> in_graph = sizes_for(meaning, signature, values);

    std::vector<HostTensor> dense;
    for (const TensorRef& input : refs) dense.push_back(dense_copy(input));
    std::vector<Tensor> copies;
    for (const TensorSpec& output : signature.outputs) {
      if (!output.reuses) continue;
      copies.push_back(lay_out(source, output, dense[*output.reuses], values));
      refs[*output.reuses] = copies.back().ref();
    }
    std::atomic<int64_t> draws = 0;  // The reference counts from 0 too.
    const std::vector<Tensor> actual = source.run_and_allocate(refs, named, {.draws = &draws});
    const std::vector<HostTensor> expected = reference::evaluate(meaning, in_graph, dense);

    std::vector<frit_comparison_t> compared;
    for (size_t position = 0; position < actual.size(); ++position) {
      compared.push_back(api::compare(actual[position].ref(), expected[position]));
    }
    std::ranges::copy(compared, results.begin());
  });
}
