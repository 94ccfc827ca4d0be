#pragma once

// MergeContent's format `ZIP`.

#include <memory>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>

namespace sluice::archive_module {

/// An entry's time is the member's `file.lastModifiedTime`. It leaves out a member whose name is taken.
std::unique_ptr<BundleWriter> zip_bundle_writer(bool keeps_path, int compression_level);

}  // namespace sluice::archive_module
