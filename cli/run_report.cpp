#include "run_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "elements.hpp"
#include "words.hpp"

namespace frit::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

std::string type_of(const tensor& elements) {
  return fmt::format("{}[{}]", to_string(elements.dtype()), fmt::join(elements.shape(), ", "));
}

std::string verdict(const comparison& check, const tensor& elements) {
  if (check.position < 0) return "equals the reference";
  const std::string worst =
      fmt::format("the worst, at [{}], is {:.9g} against {:.9g}, with a tolerance of {:.2g}",
                  fmt::join(index_of(check.position, elements.shape()), ", "), check.actual,
                  check.expected, check.tolerance);
  if (check.mismatches == 0) return fmt::format("matches the reference; {}", worst);
  return fmt::format("DIFFERS from the reference in {} of {} elements; {}", check.mismatches,
                     element_count(elements), worst);
}

void print_timing(const RunReport::Timing& timing, int kernels) {
  fmt::print("compile {:>10}\n", as_time(timing.compile_seconds));
  fmt::print("unfused {:>10}  {}\n", as_time(timing.unfused_seconds),
             counted(timing.unfused_kernels, "kernel"));
  fmt::print("fused   {:>10}  {}, {:.2f} times as fast\n", as_time(timing.fused_seconds),
             counted(kernels, "kernel"), timing.unfused_seconds / timing.fused_seconds);
}

Json describe(const std::string& name, const tensor& elements,
              const std::optional<std::string>& file) {
  const std::span<const int64_t> shape = elements.shape();
  Json entry = {{"name", name},
                {"dtype", to_string(elements.dtype())},
                {"shape", std::vector(shape.begin(), shape.end())}};
  if (file) entry["file"] = *file;
  return entry;
}

Json describe(const comparison& check, const tensor& elements) {
  Json entry = {{"passed", check.mismatches == 0}, {"mismatches", check.mismatches}};
  if (check.position >= 0) {
    entry["worst"] = {{"index", index_of(check.position, elements.shape())},
                      {"actual", check.actual},
                      {"expected", check.expected},
                      {"tolerance", check.tolerance}};
  }
  return entry;
}

}  // namespace

void print_text(const RunReport& report) {
  for (const named_size& size : report.sizes) {
    fmt::print("size    {} = {}\n", size.name, size.value);
  }
  for (const RunReport::Input& input : report.inputs) {
    fmt::print("input   {}: {}, {}\n", input.name, type_of(input.elements),
               input.file ? "from " + *input.file : "random");
  }
  for (const RunReport::Output& output : report.outputs) {
    fmt::print("output  {}: {} = [{}]\n", output.name, type_of(output.elements), output.preview);
    if (output.file) fmt::print("wrote   {}\n", *output.file);
    if (output.check) {
      fmt::print("check   {} {}\n", output.name, verdict(*output.check, output.elements));
    }
  }
  if (report.timing) {
    print_timing(*report.timing, report.kernels);
  } else {
    fmt::print("ran     {}\n", counted(report.kernels, "kernel"));
  }
}

void print_json(const RunReport& report) {
  Json document = {{"version", kFormatVersion},
                   {"kernels", report.kernels},
                   {"sizes", Json::object()},
                   {"inputs", Json::array()},
                   {"outputs", Json::array()}};
  for (const named_size& size : report.sizes) document["sizes"][size.name] = size.value;
  for (const RunReport::Input& input : report.inputs) {
    document["inputs"].push_back(describe(input.name, input.elements, input.file));
  }
  for (const RunReport::Output& output : report.outputs) {
    Json entry = describe(output.name, output.elements, output.file);
    if (output.check) entry["check"] = describe(*output.check, output.elements);
    document["outputs"].push_back(entry);
  }
  if (report.timing) {
    document["time"] = {{"compile_seconds", report.timing->compile_seconds},
                        {"fused_seconds", report.timing->fused_seconds},
                        {"unfused_seconds", report.timing->unfused_seconds},
                        {"unfused_kernels", report.timing->unfused_kernels}};
  }
  fmt::print("{}\n", document.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
}

}  // namespace frit::cli
