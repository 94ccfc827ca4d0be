#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>
#include <system_error>
#include <utility>

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/whole_file.hpp>
#include <sluice/flows/sdk/loading/module_search.hpp>
#include <sluice/flows/sdk/plugin.hpp>

namespace sluice {
namespace {

namespace fs = std::filesystem;

/// The directory of the file that this code is in: libsluice.so, or else the program.
fs::path own_directory() {
  static const char anchor = 0;
  Dl_info ignored{};
  link_map* object = nullptr;
  dladdr1(&anchor, &ignored, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && *object->l_name != '\0';
  std::error_code unknown;
  return fs::canonical(is_library ? object->l_name : "/proc/self/exe", unknown).parent_path();
}

/// Whether the directory belongs to root, to this process's user or to the program's owner. If Sluice lies in a shared
/// directory such as /tmp, any other user could have made it, to have their code run.
bool has_trusted_owner(const fs::path& directory) {
  struct stat found{};
  struct stat program{};
  if (lstat(directory.c_str(), &found) != 0 || stat("/proc/self/exe", &program) != 0) return false;
  return found.st_uid == 0 || found.st_uid == geteuid() || found.st_uid == program.st_uid;
}

/// A module's shared object. The specs from its manifest share it.
class ModuleLibrary {
 public:
  ModuleLibrary(std::string path, std::vector<Spec> described)
      : path_(std::move(path)), described_(std::move(described)) {}

  /// The spec with the code. The first call loads the library. A spec that differs from the manifest's is refused,
  /// since the code would run without the defaults, checks and secrecy that it declares.
  std::shared_ptr<const Spec> load(const std::string& type) {
    const std::scoped_lock lock(mutex_);
    if (types_.specs().empty()) load_plugin(path_, types_);
    auto spec = types_.find(type);
    const Spec& described = *std::ranges::find(described_, type, &Spec::type);
    if (!spec || encode_manifest({.specs = {*spec}}) != encode_manifest({.specs = {described}})) {
      throw Error("{} does not match its manifest for the type {}: install both files of one build, and restart Sluice",
                  quote(path_), type);
    }
    return spec;
  }

 private:
  std::string path_;
  std::vector<Spec> described_;  ///< as the manifest has them
  std::mutex mutex_;
  Catalog types_;
};

void load_on_demand(std::vector<Spec>& specs, const std::string& path) {
  const auto library = std::make_shared<ModuleLibrary>(path, specs);
  for (Spec& spec : specs) {
    if (spec.provides.empty()) {
      spec.create = [library, type = spec.type](Setup& setup) { return library->load(type)->create(setup); };
    } else {
      spec.create_service = [library, type = spec.type](Setup& setup) {
        return library->load(type)->create_service(setup);
      };
    }
    for (std::size_t index = 0; index < spec.nifi.predecessors.size(); ++index) {
      auto& convert = spec.nifi.predecessors[index].convert;
      if (!convert) continue;
      convert = [library, type = spec.type, index](NifiConversion& conversion) {
        library->load(type)->nifi.predecessors.at(index).convert(conversion);
      };
    }
  }
}

std::string read_text(const std::string& path) {
  FileSystem files;
  return os::read_file(files, path);
}

/// Sorted, so that the same files always give the same catalog. A directory that is missing has none.
std::set<std::string> module_names_in(const fs::path& directory) {
  std::set<std::string> names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unreadable)) {
    const std::string file = entry.path().filename();
    if (file.ends_with(manifest_suffix)) names.insert(file.substr(0, file.size() - manifest_suffix.size()));
  }
  return names;
}

}  // namespace

std::vector<std::string> default_module_directories(const InstallLayout& layout) {
  std::vector<std::string> directories;
  const char* path = secure_getenv("SLUICE_MODULE_PATH");
  std::istringstream parts(path != nullptr ? path : "");
  for (std::string part; std::getline(parts, part, ':');) {
    if (!part.empty()) directories.push_back(part);
  }
  if (const fs::path own = own_directory(); !own.empty()) {
    const fs::path beside = own / (own.filename() == layout.bin ? layout.lib_from_bin : "") / "sluice-modules";
    if (has_trusted_owner(beside)) directories.push_back(beside);
  }
  return directories;
}

std::vector<Manifest> find_modules(const std::vector<std::string>& directories, std::string_view type) {
  const std::string mention = type.empty() ? "" : fmt::format("\"{}\"", type);
  std::vector<Manifest> manifests;
  std::set<std::string> seen;
  for (const std::string& directory : directories) {
    for (const std::string& name : module_names_in(directory)) {
      if (!seen.insert(name).second) continue;
      const std::string path = fmt::format("{}/{}{}", directory, name, manifest_suffix);
      try {
        const std::string text = read_text(path);
        if (text.find(mention) == std::string::npos) continue;
        manifests.push_back(decode_manifest(name, text));
        load_on_demand(manifests.back().specs, fmt::format("{}/{}.so", directory, name));
      } catch (const std::exception& error) {
        const std::string problem =
            fmt::format("cannot read the manifest {}: {}; build the module {} again", quote(path), error.what(), name);
        manifests.push_back({.info = {.name = name, .is_loadable = true, .problem = problem}});
      }
    }
  }
  return manifests;
}

}  // namespace sluice
