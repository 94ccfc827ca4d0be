#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

#include <unistd.h>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::os {
namespace {

namespace fs = std::filesystem;

std::string unique_path_beside(const std::string& path) {
  return fs::path(path).replace_filename(".sluice-" + SystemEnvironment().random_uuid().text());
}

/// Only root may give a file away, but any user may choose among their own groups.
void set_owner_if_allowed(const std::string& path, AtomicWriteOptions::Owner owner) {
  if (chown(path.c_str(), owner.user, owner.group) != 0) std::ignore = chown(path.c_str(), geteuid(), owner.group);
}

}  // namespace

FileReplacement::FileReplacement(FileSystem& files, std::string path, std::string_view bytes,
                                 const AtomicWriteOptions& options)
    : files_(files),
      path_(std::move(path)),
      temporary_path_(options.temporary_path.empty() ? unique_path_beside(path_) : options.temporary_path) {
  if (!options.temporary_path.empty()) files_.remove(temporary_path_);
  const std::unique_ptr<File> file =
      files_.open(temporary_path_, options.permissions ? OpenMode::create_private : OpenMode::create);
  try {
    file->write(0, bytes);
    if (options.owner) set_owner_if_allowed(temporary_path_, *options.owner);
    if (options.permissions) file->set_permissions(*options.permissions);
    file->sync();
  } catch (...) {
    discard();
    throw;
  }
}

FileReplacement::~FileReplacement() {
  if (!is_renamed_) discard();
}

void FileReplacement::put_in_place() {
  SLUICE_ASSERT(!is_renamed_);
  files_.rename(temporary_path_, path_);
  is_renamed_ = true;
  const fs::path directory = fs::path(path_).parent_path();
  files_.sync_directory(directory.empty() ? "." : directory);
}

void FileReplacement::discard() noexcept {
  try {
    files_.remove(temporary_path_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the failure that led here is the one to report
  }
}

void write_atomically(FileSystem& files, std::string path, std::string_view bytes, const AtomicWriteOptions& options) {
  FileReplacement(files, std::move(path), bytes, options).put_in_place();
}

}  // namespace sluice::os
