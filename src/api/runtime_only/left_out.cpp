// What frit::runtime has in place of the compiler, the simulator, cpuinfo and the readers of YAML
// and JSON.
#include "api/handles.hpp"
#include "api/recompile.hpp"
#include "api/run.hpp"
#include "api/user_ops.hpp"
#include "device/sim/sim_device.hpp"
#include "target/database_file.hpp"
#include "target/host_processor.hpp"

namespace frit::impl {
namespace {

[[noreturn]] void left_out(std::string_view problem, std::string_view part) {
  fail(Status::Unimplemented, "{}; frit::runtime has no {}, as frit::frit does", problem, part);
}

}  // namespace

Program api::recompile(const saved::Container& /*file*/, const Device& /*device*/,
                       std::string_view reason) {
  left_out(reason, "compiler");
}

std::unique_ptr<frit_executable> api::new_loaded_executable(
    Program program, Device& device, saved::Container file,
    const std::shared_ptr<const OpenFile>& /*opened*/) {
  file = {};  // Each weight can then go once it is packed.
  return std::make_unique<frit_executable>(
      std::make_shared<const Executable>(std::move(program), device));
}

std::unique_ptr<frit_executable> api::with_optional_inputs(
    const frit_executable& /*executable*/, const std::vector<std::string>& /*names*/,
    std::span<const frit_tensor_t> /*examples*/) {
  left_out("an optional input is given", "compiler");
}

std::shared_ptr<const ShapeRule> api::shape_rule_of(const frit_op_t& /*op*/) {
  return nullptr;
}

Device& sim_device(const Target& target) {
  left_out(fmt::format("there is no engine 'sim:{}'", target.name), "simulator");
}

std::vector<std::pair<Capability, int64_t>> measure_host_processor() {
  return {};
}

Database load_database(const std::string& path) {
  left_out("cannot read " + path, "files of architectures");
}

void save_database(const Database& /*database*/, const std::string& path) {
  left_out("cannot write " + path, "files of architectures");
}

}  // namespace frit::impl
