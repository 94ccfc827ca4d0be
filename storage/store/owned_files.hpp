#pragma once

// Lets root work on another user's data directory without leaving files that this user cannot read.

#include <memory>
#include <string>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::store {

/// The file system with which to write in a data directory, or in a copy of it. For root, if the directory is another
/// user's, it gives all that it creates to that user. Otherwise it is `files` itself. `files` must outlive the result.
std::shared_ptr<FileSystem> files_for_owner_of(const std::string& data_directory, FileSystem& files);

/// For root, gives a directory that exists already to the owner of the data directory.
void give_to_owner_of(const std::string& data_directory, const std::string& path, FileSystem& files);

}  // namespace sluice::store
