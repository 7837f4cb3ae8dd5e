#include "api/explanation.hpp"

#include <nlohmann/json.hpp>

namespace frit::impl::api {
namespace {

using Json = nlohmann::ordered_json;

Json narrow_formats(FpmathMode mode) {
  Json formats = Json::array();
  for (const NarrowFormat format : all_narrow_formats()) {
    if (permits_narrowing(mode, format)) formats.push_back(to_string(format));
  }
  return formats;
}

Json accumulators(const Explanation& explanation) {
  Json entries = Json::array();
  for (const Explanation::Accumulator& accumulator : explanation.accumulators) {
    entries.push_back({{"op", accumulator.op},
                       {"source", to_string(accumulator.source)},
                       {"type", to_string(accumulator.type)},
                       {"totals", to_string(accumulator.totals)}});
  }
  return entries;
}

}  // namespace

std::string to_json(const Explanation& explanation) {
  constexpr int kFormatVersion = 1;

  Json kernels = Json::array();
  double bytes = 0;
  for (const Explanation::Kernel& kernel : explanation.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"domain", kernel.domain},
                       {"ops", kernel.ops},
                       {"inputs", kernel.inputs},
                       {"reads_from", kernel.reads_from},
                       {"outputs", kernel.outputs},
                       {"bytes", kernel.bytes},
                       {"flops", kernel.flops}});
    bytes += kernel.bytes;
  }
  Json refusals = Json::array();
  for (const Explanation::Refusal& refusal : explanation.refusals) {
    refusals.push_back(
        {{"op", refusal.op}, {"producer", refusal.producer}, {"reason", refusal.reason}});
  }
  const Json document = {{"version", kFormatVersion},
                         {"kernels", kernels},
                         {"refusals", refusals},
                         {"fpmath", to_string(explanation.modes.fpmath)},
                         {"narrow_formats", narrow_formats(explanation.modes.fpmath)},
                         {"accumulation", to_string(explanation.modes.accumulation)},
                         {"accumulators", accumulators(explanation)},
                         {"bytes", bytes},
                         {"unfused_kernels", explanation.unfused_kernels},
                         {"unfused_bytes", explanation.unfused_bytes}};
  return document.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace frit::impl::api
