#pragma once

// Reads tar archives for UnpackContent, and gives each hard link the content of its target.

#include <memory>

#include <sluice/flows/sdk/archives.hpp>

namespace sluice::archive_module {

/// A link or a device is an entry without content.
std::unique_ptr<formats::archives::EntryReader> read_tar(const Content& content, std::uint64_t offset);

}  // namespace sluice::archive_module
