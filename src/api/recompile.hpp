#pragma once

#include <fcntl.h>

#include <memory>
#include <string_view>

#include "frit/frit.h"
#include "runtime/device.hpp"
#include "saved/container.hpp"
#include "support/error.hpp"

namespace frit::impl::api {

/// Compiles the graph of `file` for `device`. Where that cannot be done, as in frit::runtime, the
/// `Error` gives the `reason` why the saved program does not do.
[[nodiscard]] Program recompile(const saved::Container& file, const Device& device,
                                std::string_view reason);

/// The executable of `program`, which is that of `file`. Where there is a compiler, it makes
/// variants from the file's graph, which it may read again from `opened` unless that is null.
[[nodiscard]] std::unique_ptr<frit_executable> new_loaded_executable(
    Program program, Device& device, saved::Container file,
    const std::shared_ptr<const OpenFile>& opened);

/// What `use` makes of the saved executable at `path`, and its open file. An `Error` names the
/// file.
template <class Use>
[[nodiscard]] auto with_saved(const std::string& path, const Use& use) {
  try {
    const auto opened = std::make_shared<const OpenFile>(path, O_RDONLY);
    return use(saved::Container::read(*opened), opened);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("cannot read " + path)) throw;
    fail(error.status(), "{}: {}", path, error.what());
  }
}

}  // namespace frit::impl::api
