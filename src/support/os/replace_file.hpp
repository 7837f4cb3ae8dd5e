// How Frit writes every file. A failure is an `Error` that names the file and the cause.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "support/shared_bytes.hpp"

namespace frit::impl {

/// Makes `pieces` the contents of the file `path`. Readers see the old file or the whole of the new
/// one, also after a failure or a crash. The new file has the old one's owner and permissions, and
/// one that may not be written is refused. A link stays, and its target is replaced. A pipe, a
/// device or an open descriptor such as /dev/stdout is written to instead.
void replace_file(const std::filesystem::path& path, std::span<const ByteSpan> pieces);

/// The same for a file that Frit can make again: only its owner may use it, it takes the place of
/// whatever had its name, and nothing waits for the disk. Until then its name has a suffix.
void replace_cached_file(const std::filesystem::path& path, std::span<const ByteSpan> pieces);

/// Refuses an `output` that is the same file as one of `inputs`, under any name.
void require_not_an_input(const std::filesystem::path& output, std::span<const std::string> inputs);

}  // namespace frit::impl
