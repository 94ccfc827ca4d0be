#include <cstring>
#include <filesystem>
#include <optional>

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/sdk/plugin.hpp>

namespace sluice {
namespace {

using Section = ElfW(Shdr);

template <class Part>
Part read_part(File& file, std::uint64_t offset) {
  Part part{};
  if (file.read(offset, {reinterpret_cast<char*>(&part), sizeof part}) != sizeof part) {
    throw Error("it is not a shared object, or is cut short");
  }
  return part;
}

std::string read_word(File& file, std::uint64_t offset) {
  std::string text(64, '\0');
  file.read(offset, text);
  return text.substr(0, text.find('\0'));
}

/// The loader would fail on a symbol that another version lacks, with no word of the cause, or run code that does not
/// fit. So this reads the file itself.
std::optional<std::string> version_in(const std::string& path) {
  FileSystem files;
  const std::unique_ptr<File> file = files.open(path, OpenMode::read);
  const auto header = read_part<ElfW(Ehdr)>(*file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN ||
      header.e_shentsize != sizeof(Section)) {
    throw Error("it is not a shared object for this machine");
  }
  const auto section_at = [&](std::size_t index) {
    return read_part<Section>(*file, header.e_shoff + index * sizeof(Section));
  };
  const Section names = section_at(header.e_shstrndx);
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Section section = section_at(index);
    if (read_word(*file, names.sh_offset + section.sh_name) == ".sluice_version") {
      return read_word(*file, section.sh_offset);
    }
  }
  return std::nullopt;
}

Catalog types_in(const std::string& path) {
  const std::optional<std::string> version = version_in(path);
  if (!version) throw Error("it is not a plugin: its source needs SLUICE_PLUGIN, from <sluice/processor.hpp>");
  if (*version != SLUICE_VERSION) {
    throw Error("it was built for Sluice {}, and this is {}: build it again", quote(*version), SLUICE_VERSION);
  }

  // The loader would look for a bare name among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is for each thread
  void* entry = dlsym(library, "sluice_plugin");
  if (entry == nullptr) throw Error("it does not export the symbol sluice_plugin");

  Catalog types;
  reinterpret_cast<void (*)(Catalog&)>(entry)(types);
  if (types.specs().empty()) throw Error("it adds no type to the catalog");
  return types;
}

}  // namespace

void load_plugin(const std::string& path, Catalog& catalog) {
  try {
    const Catalog types = types_in(path);
    for (const auto& [type, spec] : types.specs()) {
      if (catalog.was_added(type)) throw Error("there is already a type named {}: rename the plugin's", type);
    }
    for (const auto& [type, spec] : types.specs()) catalog.add(*spec);
  } catch (const std::exception& error) {
    throw Error("cannot load the plugin {}: {}", quote(path), error.what());
  }
}

}  // namespace sluice
