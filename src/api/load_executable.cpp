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
    result = with_saved(
        std::string(text_argument(path, "path")),
        [&](saved::Container file, const std::shared_ptr<const OpenFile>& opened) {
          const std::string reason = saved::why_unfit(file, device);
          Program program =
              reason.empty() ? saved::read_program(file) : recompile(file, device, reason);
          return new_loaded_executable(std::move(program), device, std::move(file), opened);
        });
  });
}
