#include <cerrno>
#include <filesystem>

#include <sys/stat.h>
#include <unistd.h>

#include <sluice/flows/os/environment.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::operate {

namespace fs = std::filesystem;

std::string ControlDirectory::path(std::string_view file) const { return fs::path(data_directory_) / name / file; }

void ControlDirectory::create() const {
  FileSystem files;
  const std::optional<FileStatus> marker = files.status(fs::path(data_directory_) / store::marker_name);
  if (!marker)
    throw Error("{} is not a data directory: run the flow on it first, or name it with --data", data_directory_);
  if (!files.status(path())) files.make_directories(path());
  if (chmod(path().c_str(), S_IRWXU) != 0) throw FileError("protect", path(), errno);
  if (geteuid() == 0) std::ignore = chown(path().c_str(), marker->owner, marker->group);
}

std::optional<std::string> ControlDirectory::read(std::string_view file) const {
  FileSystem files;
  if (!files.status(path(file))) return std::nullopt;
  const std::unique_ptr<File> opened = files.open(path(file), OpenMode::read);
  std::string bytes(opened->status().size, '\0');
  bytes.resize(opened->read(0, bytes));
  return bytes;
}

void ControlDirectory::write(std::string_view file, std::string_view bytes) const {
  create();
  FileStatus like = FileSystem().status(path()).value_or(FileStatus{});
  like.permissions = S_IRUSR | S_IWUSR;
  FileReplacement(path(file), bytes, like).put_in_place();
}

FileReplacement::FileReplacement(const std::string& path, std::string_view bytes, const FileStatus& like)
    : path_(fs::weakly_canonical(fs::absolute(path))),
      draft_(fs::path(path_).replace_filename(".sluice-" + SystemEnvironment().random_uuid().text())) {
  FileSystem files;
  const std::unique_ptr<File> file = files.open(draft_, OpenMode::create_private);
  try {
    file->write(0, bytes);
    if (chown(draft_.c_str(), like.owner, like.group) != 0) std::ignore = chown(draft_.c_str(), geteuid(), like.group);
    file->set_permissions(like.permissions);
    file->sync();
  } catch (const Error&) {
    files.remove(draft_);
    throw;
  }
}

FileReplacement::~FileReplacement() { unlink(draft_.c_str()); }

void FileReplacement::put_in_place() const {
  FileSystem files;
  files.rename(draft_, path_);
  files.sync_directory(fs::path(path_).parent_path());
}

}  // namespace sluice::operate
