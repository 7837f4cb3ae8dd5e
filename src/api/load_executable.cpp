// Loading saved executables, which needs no compiler if their code fits.
#include <string>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/recompile.hpp"
#include "saved/program_part.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_executable_load(frit_executable_t* executable, frit_engine_t engine,
                                   const char* path) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    const auto program_of = [&](const saved::Container& file) {
      const std::string reason = saved::why_unfit(file, device);
      return reason.empty() ? saved::read_program(file) : recompile(file, device, reason);
    };
    Program program = with_saved(std::string(text_argument(path, "path")), program_of);
    result = new frit_executable(std::move(program), device, {});
  });
}
