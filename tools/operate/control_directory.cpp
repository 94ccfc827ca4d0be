#include <cerrno>
#include <filesystem>

#include <sys/stat.h>
#include <unistd.h>

#include <sluice/flows/os/atomic_write.hpp>
#include <sluice/flows/os/whole_file.hpp>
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
  return os::read_file(files, path(file));
}

void ControlDirectory::write(std::string_view file, std::string_view bytes) const {
  create();
  FileSystem files;
  const FileStatus directory = files.status(path()).value_or(FileStatus{});
  os::write_atomically(files, fs::weakly_canonical(fs::absolute(path(file))), bytes,
                       {.permissions = S_IRUSR | S_IWUSR, .owner = {{directory.owner, directory.group}}});
}

}  // namespace sluice::operate
