// What frit::runtime has in place of the compiler, the simulator, cpuinfo and the readers of YAML
// and JSON.
#include "api/handles.hpp"
#include "api/recompile.hpp"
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

frit_executable_t api::new_loaded_executable(Program program, Device& device, saved::Container file,
                                             const std::shared_ptr<const OpenFile>& /*opened*/) {
  file = {};  // Each weight can then go once it is packed.
  return new frit_executable(std::make_shared<const Executable>(std::move(program), device));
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
