#pragma once

// Reads zip archives for UnpackContent, and verifies each entry's checksum.

#include <memory>
#include <string>

#include <sluice/flows/sdk/archives.hpp>

namespace sluice::archive_module {

struct ZipOptions {
  std::string charset;   ///< of names that are not marked as UTF-8
  std::string password;  ///< empty for none
  bool allows_stored_with_descriptor = false;
};

std::unique_ptr<formats::archives::EntryReader> read_zip(const Content& content, std::uint64_t offset,
                                                         const ZipOptions& options);

}  // namespace sluice::archive_module
