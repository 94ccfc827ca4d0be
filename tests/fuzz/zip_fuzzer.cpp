// The first byte picks UnpackContent's settings, and the rest is a zip archive.

#include <array>
#include <cstdlib>
#include <optional>

#include <sluice/flows/modules/archive/unpack/zip_reader.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/support/archives.hpp"

namespace sluice::fuzzing {
namespace {

constexpr auto password = "open";

/// Reads up to 1 MB of the entry, and checks that the reader keeps to the size that the archive declares.
void read_entry(formats::archives::EntryReader& reader, formats::archives::ArchiveEntry entry) {
  while (!reader.prepare(entry)) {
  }
  const formats::archives::OpenEntry opened = reader.open();
  if (opened.stored && opened.stored->size() != entry.size) std::abort();
  if (opened.stored && !opened.has_checksum) return;
  std::array<char, 4096> buffer{};
  std::uint64_t total = 0;
  while (const std::size_t count = reader.read(buffer)) {
    total += count;
    if (total > entry.size) std::abort();
    if (total > 1'000'000) throw Error("enough");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  const std::vector<std::string> files{"one", "", std::string(300, 'x')};
  std::vector<std::string> all;
  for (const char* options : {"", "compression=store", "zip64", "compression=store,zip64"}) {
    all.push_back(with_choice(all.size(), testing::archive_of("zip", files, options)));
  }
  for (const char* options : {"encryption=zipcrypt", "encryption=aes128"}) {
    all.push_back(with_choice(3, testing::archive_of("zip", {"one"}, options, password)));
  }
  return all;
}

void run(std::string_view input) {
  const std::size_t settings = take_choice(input, 4);
  const archive_module::ZipOptions options{settings == 1 ? "IBM437" : "UTF-8", settings == 3 ? password : "",
                                           settings != 0};
  const Content archive = content_of(input);
  auto reader = archive_module::read_zip(archive, 0, options);
  while (const std::optional<formats::archives::ArchiveEntry> entry = reader->next()) {
    if (!entry->is_directory) read_entry(*reader, *entry);
    // As after a restart.
    if (settings == 2) reader = archive_module::read_zip(archive, reader->offset(), options);
  }
}

}  // namespace sluice::fuzzing
