#pragma once

#include <string_view>

#include "runtime/device.hpp"
#include "saved/container.hpp"
#include "support/error.hpp"

namespace frit::impl::api {

/// Compiles the graph of `file` for `device`. Where that cannot be done, as in frit::runtime, the
/// `Error` gives the `reason` why the saved program does not do.
[[nodiscard]] Program recompile(const saved::Container& file, const Device& device,
                                std::string_view reason);

/// What `use` makes of the saved executable at `path`. An `Error` names the file.
template <class Use>
[[nodiscard]] auto with_saved(const std::string& path, const Use& use) {
  try {
    return use(saved::Container::read(path));
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("cannot read " + path)) throw;
    fail(error.status(), "{}: {}", path, error.what());
  }
}

}  // namespace frit::impl::api
