// Inspecting executables.
#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/tensors.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

/// The results point into `specs` and `storage`.
std::vector<frit_parameter_t> to_parameters(std::span<const TensorSpec> specs,
                                            std::vector<Dims>& storage) {
  std::vector<frit_parameter_t> parameters;
  for (const TensorSpec& spec : specs) {
    parameters.push_back({.name = spec.name.c_str(),
                          .dtype = to_c(spec.dtype),
                          .rank = static_cast<int>(spec.shape.size()),
                          .shape = storage.emplace_back(spec.shape).data(),
                          .strides = storage.emplace_back(spec.strides).data(),
                          .updates = spec.reuses.value_or(-1),
                          .is_scalar = spec.is_scalar ? 1 : 0});
  }
  return parameters;
}

}  // namespace

frit_executable::frit_executable(std::shared_ptr<const Executable> first)
    : shared(std::move(first)) {
  const Signature& signature = executable.program().signature;
  for (int slot = 0; const SizeSymbol& size : signature.sizes) {
    if (std::ranges::binary_search(signature.computed_sizes, slot++)) continue;
    symbols.push_back({size.name.c_str(), size.min, size.max, size.divisor, size.hint});
  }
  inputs = to_parameters(signature.inputs, dims);
  outputs = to_parameters(signature.outputs, dims);
}

frit_status_t frit_executable_get_signature(frit_executable_t executable,
                                            frit_signature_t* signature) {
  return guard([&] {
    const frit_executable& source = argument(executable, "executable");
    argument(signature, "signature") = {.symbol_count = static_cast<int>(source.symbols.size()),
                                        .symbols = source.symbols.data(),
                                        .input_count = static_cast<int>(source.inputs.size()),
                                        .inputs = source.inputs.data(),
                                        .output_count = static_cast<int>(source.outputs.size()),
                                        .outputs = source.outputs.data()};
  });
}

frit_status_t frit_executable_get_kernel_count(frit_executable_t executable, int* count) {
  return guard([&] {
    const Program& program = argument(executable, "executable").executable.program();
    argument(count, "count") = static_cast<int>(program.launches.size());
  });
}

frit_status_t frit_executable_get_held_bytes(frit_executable_t executable, int64_t* bytes) {
  return guard([&] {
    const frit_executable& source = argument(executable, "executable");
    argument(bytes, "bytes") = source.executable.held_bytes() +
                               (source.selector == nullptr ? 0 : source.selector->held_bytes());
  });
}

frit_status_t frit_executable_get_metadata(frit_executable_t executable, int position,
                                           frit_metadata_t* entry) {
  return guard([&] {
    const std::shared_ptr<const Metadata>& metadata = argument(executable, "executable").metadata;
    argument(entry, "entry") = metadata ? metadata_at(*metadata, position) : frit_metadata_t{};
  });
}

frit_status_t frit_executable_destroy(frit_executable_t executable) {
  delete executable;
  return frit_success;
}

frit_status_t frit_executable_infer_outputs(frit_executable_t executable, int input_count,
                                            const frit_buffer_t* inputs, int size_count,
                                            const frit_size_t* sizes, int64_t* shapes,
                                            int64_t* strides) {
  return guard([&] {
    const frit_executable& handle = argument(executable, "executable");
    const TensorRefs given = buffers_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    const std::shared_ptr<const Executable> source =
        handle.selector == nullptr ? handle.shared
                                   : handle.selector->select_general({given, named});
    const SizeValues values = source->binder().bind(given, {}, named);
    const std::vector<TensorSpec>& specs = source->program().signature.outputs;
    const auto is_alike = [](const TensorSpec& a, const TensorSpec& b) {
      return a.dtype == b.dtype && a.shape.size() == b.shape.size();
    };
    require(std::ranges::equal(specs, handle.executable.program().signature.outputs, is_alike),
            Status::InvalidArguments,
            "the outputs of this call have other ranks or types than the signature shows: ask the "
            "executable for the call's variant first");
    for (size_t position = 0; position < specs.size(); ++position) {
      require(!source->binder().is_late(position), Status::InvalidArguments,
              "the shape of output '{}' depends on data, so only a run can tell it",
              specs[position].name);
    }
    int64_t axes = 0;
    for (const TensorSpec& spec : specs) axes += std::ssize(spec.shape);
    auto size = array_argument(shapes, axes, "shapes").begin();
    auto stride = array_argument(strides, axes, "strides").begin();

    const auto value = [&](const Expr& expr) { return value_of(expr, values); };
    for (const TensorSpec& spec : specs) {
      size = std::ranges::transform(spec.shape, size, value).out;
      stride = std::ranges::transform(spec.strides, stride, value).out;
    }
  });
}
