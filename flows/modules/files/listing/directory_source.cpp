#include <filesystem>
#include <iterator>

#include <sluice/flows/modules/files/listing/directory_source.hpp>
#include <sluice/flows/modules/files/listing/file_readiness.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {

std::vector<PropertySpec> selection_properties(std::vector<PropertySpec> more) {
  using enum PropertyType;
  std::vector<PropertySpec> properties{
      {.name = "Input Directory",
       .summary = "Where to look for files. It must exist when the flow starts.",
       .required = true,
       .expressions = Expressions::environment},
      {"File Filter", "A pattern that the whole of a file's name must match.", regex, "[^\\.].*"},
      {"Path Filter",
       "A pattern that the whole path of a file's subdirectory, such as `2024/03`, must match. With it, files "
       "directly in the input directory are left.",
       regex},
      {"Recurse Subdirectories", "Whether to look in subdirectories too.", boolean, "true"},
      {"Ignore Hidden Files", "Whether to leave files whose names start with a dot.", boolean, "true"},
      {"Minimum File Age", "Leaves files that were modified less than this long ago.", duration, "0 sec"},
      {.name = "Maximum File Age",
       .summary = "Leaves files that were modified more than this long ago.",
       .type = duration,
       .minimum = Duration(std::chrono::milliseconds(100)).count()},
      {"Minimum File Size", "Leaves smaller files.", size, "0 B"},
      {"Maximum File Size", "Leaves larger files.", size},
      FileReadiness::property(),
      follow_links_property("the input directory"),
  };
  std::ranges::move(more, std::back_inserter(properties));
  return properties;
}

FileSelection selection_of(Setup& setup, bool to_remove) {
  // A name can hold a line break, most often the carriage return of a script that was saved with CRLF.
  const auto filter = [&](const char* name) { return Regex(setup.text(name), {.dot_matches_all = true}); };
  FileSelection wanted{.directory = std::filesystem::absolute(setup.text("Input Directory")) / "",
                       .names = filter("File Filter"),
                       .recurse = setup.boolean("Recurse Subdirectories"),
                       .ignore_hidden = setup.boolean("Ignore Hidden Files"),
                       .follows_links = setup.boolean(follow_links),
                       .to_remove = to_remove,
                       .min_age = setup.duration("Minimum File Age"),
                       .min_bytes = setup.size("Minimum File Size").bytes};
  if (wanted.recurse && setup.has("Path Filter")) wanted.folders = filter("Path Filter");
  if (setup.has("Maximum File Age")) wanted.max_age = setup.duration("Maximum File Age");
  if (setup.has("Maximum File Size")) wanted.max_bytes = setup.size("Maximum File Size").bytes;

  if (wanted.max_age < wanted.min_age) setup.warn("Maximum File Age", "it is below the minimum: no file will do");
  if (wanted.max_bytes < wanted.min_bytes) setup.warn("Maximum File Size", "it is below the minimum: no file will do");
  if (!wanted.recurse && setup.has("Path Filter")) {
    setup.warn("Path Filter", "it has no effect while Recurse Subdirectories is false");
  }
  return wanted;
}

void check_input_directory(const std::string& directory, Environment& environment) {
  if (!environment.files().status(directory)) {
    throw Error("there is no input directory {}; create it, or change Input Directory", printable(directory));
  }
  environment.files().open(directory, OpenMode::read);
}

std::vector<AttributeSpec> FileDescriber::attributes(std::vector<AttributeSpec> more) const {
  std::vector<AttributeSpec> all{
      {"filename", "The file's name."},
      {"path",
       fmt::format("Its subdirectory with a closing slash, such as `2024/03/`; `{}` if it is in none.", path_at_top_)},
      {"absolute.path", "The full path of its directory, with a closing slash."},
      {"file.creationTime", "When it was made, as in `2024-03-01T14:30:00+0100`."},
      {"file.lastModifiedTime", "When it was last written."},
      {"file.lastAccessTime", "When it was last read."},
      {"file.owner", "The name of its owner."},
      {"file.group", "The name of its group."},
      {"file.permissions", "Its permissions, as in `rw-r--r--`."},
  };
  std::ranges::move(more, std::back_inserter(all));
  return all;
}

void FileDescriber::name(FlowFile& flowfile, const ListedFile& file) const {
  flowfile.set("filename", file.name);
  flowfile.set("path", file.folder->relative.empty() ? path_at_top_ : file.folder->relative + '/');
  flowfile.set("absolute.path", std::filesystem::path(file.folder->path).lexically_normal().native());
}

void FileDescriber::describe(FlowFile& flowfile, const FileStatus& status) {
  if (!users_.contains(status.owner)) users_.emplace(status.owner, os::user_name(status.owner));
  if (!groups_.contains(status.group)) groups_.emplace(status.group, os::group_name(status.group));
  flowfile.set("file.creationTime", os::file_time_text(status.created));
  flowfile.set("file.lastModifiedTime", os::file_time_text(status.modified));
  flowfile.set("file.lastAccessTime", os::file_time_text(status.accessed));
  flowfile.set("file.owner", users_.at(status.owner));
  flowfile.set("file.group", groups_.at(status.group));
  flowfile.set("file.permissions", os::permissions_text(status.permissions));
}

void FileDescriber::forget_accounts() {
  users_.clear();
  groups_.clear();
}

}  // namespace sluice::files_module
