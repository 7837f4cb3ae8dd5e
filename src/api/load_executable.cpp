// Loading saved executables, which needs no compiler if their code fits.
#include <string>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/recompile.hpp"
#include "saved/program_part.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

frit_executable_t load_saved(Device& device, saved::Container file,
                             const std::shared_ptr<const OpenFile>& opened) {
  const std::string reason = saved::why_unfit(file, device);
  Program program = reason.empty() ? saved::read_program(file) : recompile(file, device, reason);
  Metadata metadata = file.pairs("metadata");
  return with_metadata(new_loaded_executable(std::move(program), device, std::move(file), opened),
                       std::move(metadata));
}

}  // namespace

frit_status_t frit_executable_load(frit_executable_t* executable, frit_engine_t engine,
                                   const char* path) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    result = with_saved(std::string(text_argument(path, "path")),
                        std::bind_front(load_saved, std::ref(device)));
  });
}

frit_status_t frit_executable_load_memory(frit_executable_t* executable, frit_engine_t engine,
                                          const void* data, size_t size) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    result = load_saved(device, saved::Container::read(bytes_argument(data, size)), nullptr);
  });
}
