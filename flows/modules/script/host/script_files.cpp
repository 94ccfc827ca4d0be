#include <filesystem>
#include <set>

#include <sluice/flows/modules/script/host/script_files.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/remembered_file.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

namespace fs = std::filesystem;

constexpr ByteSize max_script_size = mebibytes(16);
constexpr std::size_t max_compared_entries = 20'000;
constexpr std::size_t max_watched_files = 200;

void watch(Setup& setup, const std::string& path) {
  setup.remember(std::string(remembered_file) + path, [] { return std::string(); });
}

std::set<std::string> files_under(const std::string& path) {
  std::error_code failed;
  if (!fs::is_directory(path, failed)) return {path};
  std::set<std::string> files;
  std::size_t seen = 0;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, failed);
       entry != fs::end(entry) && seen < max_compared_entries; entry.increment(failed), ++seen) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__pycache__") {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(failed) && !name.ends_with("$py.class")) {
      files.insert(entry->path());
    }
  }
  return files;
}

std::string version_of(const std::set<std::string>& files) {
  Encoder versions;
  for (const std::string& file : files) {
    std::error_code unknown;
    versions.text(file).number(fs::file_size(file, unknown));
    versions.integer(fs::last_write_time(file, unknown).time_since_epoch().count());
  }
  return digest(versions.take()).text();
}

}  // namespace

std::string normalized_script(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.size() > max_script_size.bytes) throw Error("a script may have at most {}", to_text(max_script_size));
  if (!is_valid_utf8(text)) throw Error("the script is not text in UTF-8; save it in that encoding");
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::string script;
  script.reserve(text.size());
  for (const char byte : text) {
    if (byte == '\n' && script.ends_with('\r')) script.pop_back();
    script += byte;
  }
  return script;
}

std::string read_script_file(Setup& setup, const std::string& path) {
  watch(setup, path);
  return setup.remember("script " + path, [&] {
    FileSystem files;
    const auto status = files.status(path);
    if (status && status->kind != FileKind::regular) throw Error("{} is not a file", quote(path));
    return normalized_script(os::read_file(files, path, max_script_size.bytes + 1));
  });
}

std::string version_of_files(const std::string& path) { return version_of(files_under(path)); }

std::string version_of_files(Setup& setup, const std::string& path) {
  watch(setup, path);
  return setup.remember("version of " + path, [&] {
    const std::set<std::string> files = files_under(path);
    std::size_t count = 0;
    for (const std::string& file : files) {
      if (++count <= max_watched_files) watch(setup, file);
    }
    return version_of(files);
  });
}

}  // namespace sluice::script_module
