#include "api/explanation.hpp"

#include <nlohmann/json.hpp>

namespace frit::impl::api {

std::string to_json(const Explanation& explanation) {
  using Json = nlohmann::ordered_json;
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
                       {"bytes", kernel.bytes}});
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
                         {"bytes", bytes},
                         {"unfused_kernels", explanation.unfused_kernels},
                         {"unfused_bytes", explanation.unfused_bytes}};
  return document.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace frit::impl::api
