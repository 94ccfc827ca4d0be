#pragma once

// MergeContent's formats `TAR` and `FlowFile Tar, v1`.

#include <memory>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>
#include <sluice/flows/sdk/expressions.hpp>

namespace sluice::archive_module {

/// `modified` gives an entry's time.
std::unique_ptr<BundleWriter> tar_bundle_writer(bool keeps_path, Expression modified);

/// NiFi's FlowFile Tar: for each member a whole archive of two entries, its attributes as XML and its content.
std::unique_ptr<BundleWriter> flowfile_tar_bundle_writer();

}  // namespace sluice::archive_module
