#include "api/run_by_name.hpp"

#include "api/boundary.hpp"
#include "api/run.hpp"
#include "support/suggest.hpp"

namespace frit::impl::api {
namespace {

std::vector<size_t> positions_among(std::span<const frit_parameter_t> parameters,
                                    std::span<const std::string> others,
                                    std::span<const frit_named_tensor_t> given,
                                    std::string_view what) {
  std::vector<std::string_view> known;
  for (const frit_parameter_t& parameter : parameters) known.emplace_back(parameter.name);
  known.insert(known.end(), others.begin(), others.end());
  std::vector<std::string_view> names;
  for (const frit_named_tensor_t& each : given) names.push_back(text_argument(each.name, "name"));
  return positions_of_names(names, known, what);
}

}  // namespace

std::vector<frit_tensor_t> inputs_in_order(std::span<const frit_parameter_t> required,
                                           std::span<const frit_named_tensor_t> given,
                                           std::span<const std::string> optional,
                                           std::map<std::string, frit_tensor>& frozen) {
  std::vector<frit_tensor_t> ordered(required.size() + optional.size());
  for (auto each = given.begin();
       const size_t position : positions_among(required, optional, given, "input")) {
    require(each->tensor != nullptr, Status::InvalidArguments, "input '{}' is null", each->name);
    ordered[position] = (each++)->tensor;
  }
  std::vector<std::string_view> missing;
  for (size_t position = 0; position < required.size(); ++position) {
    if (ordered[position] != nullptr) continue;
    const auto found = frozen.find(required[position].name);
    if (found == frozen.end()) {
      missing.emplace_back(required[position].name);
    } else {
      ordered[position] = &found->second;
    }
  }
  if (!missing.empty())
    fail(Status::InvalidArguments, "the call lacks the inputs [{}]", join(missing));
  return ordered;
}

void run_for_named_outputs(std::span<const frit_parameter_t> outputs,
                           std::span<frit_named_tensor_t> wanted,
                           const std::function<frit_status_t(std::span<frit_tensor_t>)>& run) {
  const std::vector<size_t> positions = positions_among(outputs, {}, wanted, "output");
  std::vector<frit_tensor_t> all(outputs.size());
  for (size_t k = 0; k < wanted.size(); ++k) all[positions[k]] = wanted[k].tensor;
  rethrow_failure(run(all));
  for (size_t k = 0; k < wanted.size(); ++k)
    wanted[k].tensor = std::exchange(all[positions[k]], nullptr);
  for (frit_tensor_t unwanted : all) frit_tensor_destroy(unwanted);
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_executable_run_by_name(frit_executable_t executable, frit_stream_t stream,
                                          int input_count, const frit_named_tensor_t* inputs,
                                          int output_count, frit_named_tensor_t* outputs,
                                          int size_count, const frit_size_t* sizes) {
  return guard([&] {
    frit_executable& own = argument(executable, "executable");
    std::vector<frit_tensor_t> ordered = inputs_in_order(
        own.inputs, array_argument(inputs, input_count, "inputs"), own.optional_inputs, own.frozen);
    std::vector<std::string> opened;
    for (size_t k = 0; k < own.optional_inputs.size(); ++k) {
      if (ordered[own.inputs.size() + k] != nullptr) opened.push_back(own.optional_inputs[k]);
    }
    std::erase(ordered, nullptr);
    const auto other = opened.empty() ? nullptr : with_optional_inputs(own, opened, ordered);
    run_for_named_outputs(own.outputs, array_argument(outputs, output_count, "outputs"),
                          [&](std::span<frit_tensor_t> all) {
                            return frit_executable_run(other ? other.get() : executable, stream,
                                                       static_cast<int>(ordered.size()),
                                                       ordered.data(), static_cast<int>(all.size()),
                                                       all.data(), size_count, sizes);
                          });
  });
}
