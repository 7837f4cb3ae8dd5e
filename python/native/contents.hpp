// Bytes between Python and the C++ API: the contents of a file, and a model's metadata.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace frit::python {

using Contents =
    nanobind::ndarray<const uint8_t, nanobind::ndim<1>, nanobind::c_contig, nanobind::device::cpu>;

[[nodiscard]] inline std::string_view view_of(const Contents& contents) {
  return {reinterpret_cast<const char*>(contents.data()), contents.size()};
}

/// Bytes that are no UTF-8 stay, as they do in Python's names of files.
[[nodiscard]] inline nanobind::dict metadata_to_dict(
    const std::map<std::string, std::string>& metadata) {
  const auto decoded = [](const std::string& text) {
    return nanobind::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
  };
  nanobind::dict entries;
  for (const auto& [key, text] : metadata) entries[decoded(key)] = decoded(text);
  return entries;
}

}  // namespace frit::python
