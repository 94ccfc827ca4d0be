#pragma once

// PutFile writes each file under a hidden name, syncs it, and only then renames it. This is the part before the rename.

#include <memory>
#include <string>

#include <sluice/flows/modules/files/file_settings.hpp>

namespace sluice::files_module {

/// Makes a new file, and leaves it to the caller to sync it, and to remove it after a failure. Throws FileError, and
/// what reading the content does.
std::unique_ptr<File> write_new_file(const std::string& path, const Content& content, const FileSettings& settings,
                                     Step& step);

/// Whether the path is a file with just this content, which is then synced.
bool holds(const std::string& path, const Content& content, Step& step);

}  // namespace sluice::files_module
