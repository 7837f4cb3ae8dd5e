#include "api/explanation.hpp"

#include "support/json.hpp"

namespace frit::impl::api {
namespace {

template <class Items, class Write>
std::string array_of(const Items& items, Write write) {
  std::vector<std::string> written;
  for (const auto& item : items) written.push_back(write(item));
  return json::array(written);
}

std::string narrow_formats(FpmathMode mode) {
  std::vector<std::string> formats;
  for (const NarrowFormat format : all_narrow_formats()) {
    if (permits_narrowing(mode, format)) formats.push_back(json::text(to_string(format)));
  }
  return json::array(formats);
}

std::string accumulator_entry(const Accumulator& accumulator) {
  return json::object({{"op", json::text(accumulator.op)},
                       {"source", json::text(to_string(accumulator.source))},
                       {"type", json::text(to_string(accumulator.type))},
                       {"totals", json::text(to_string(accumulator.totals))}});
}

std::string kernel_entry(const Explanation::Kernel& kernel) {
  const auto position = [](int number) { return std::to_string(number); };
  return json::object({{"name", json::text(kernel.name)},
                       {"domain", json::text(kernel.domain)},
                       {"ops", array_of(kernel.ops, json::text)},
                       {"within", array_of(kernel.within, json::text)},
                       {"inputs", array_of(kernel.inputs, json::text)},
                       {"reads_from", array_of(kernel.reads_from, position)},
                       {"outputs", array_of(kernel.outputs, json::text)},
                       {"bytes", json::number(kernel.bytes)},
                       {"flops", json::number(kernel.flops)},
                       {"integer_ops", json::number(kernel.integer_ops)},
                       {"products", array_of(kernel.products, json::text)}});
}

std::string refusal_entry(const Explanation::Refusal& refusal) {
  return json::object({{"op", json::text(refusal.op)},
                       {"producer", std::to_string(refusal.producer)},
                       {"reason", json::text(refusal.reason)},
                       {"rolls", refusal.rolls ? "true" : "false"}});
}

}  // namespace

std::string to_json(const Explanation& explanation) {
  constexpr int kFormatVersion = 1;

  double bytes = 0;
  for (const Explanation::Kernel& kernel : explanation.kernels) bytes += kernel.bytes;
  return json::object({{"version", std::to_string(kFormatVersion)},
                       {"kernels", array_of(explanation.kernels, kernel_entry)},
                       {"refusals", array_of(explanation.refusals, refusal_entry)},
                       {"fpmath", json::text(to_string(explanation.modes.fpmath))},
                       {"narrow_formats", narrow_formats(explanation.modes.fpmath)},
                       {"accumulation", json::text(to_string(explanation.modes.accumulation))},
                       {"accumulators", array_of(explanation.accumulators, accumulator_entry)},
                       {"bytes", json::number(bytes)},
                       {"unfused_kernels", std::to_string(explanation.unfused_kernels)},
                       {"unfused_bytes", json::number(explanation.unfused_bytes)}});
}

}  // namespace frit::impl::api
