#pragma once

// Builds one bundle of MergeContent from the content of its members.

#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/modules/archive/merge/bundle_writer.hpp>
#include <sluice/flows/sdk/merging/merged_attributes.hpp>
#include <sluice/flows/sdk/merging/merger.hpp>

namespace sluice::archive_module {

struct ContentBundlePlan {
  std::unique_ptr<BundleWriter> writer;
  /// Set if the bundle is just the members' bytes and these. It is then made of slices, if a short list will do.
  std::optional<Delimiters> delimiters;
  MergedAttributes::Keep keep = MergedAttributes::Keep::common;
  std::optional<std::string> name;  ///< `filename` without its extension; by default the bundle's uuid
  std::string extension;
  std::string mime_type;  ///< with `delimiters`, only if the members do not agree on one
};

/// Passes the members' content through a BundleWriter, a few megabytes a run.
std::unique_ptr<BundleJob> content_bundle_job(ContentBundlePlan plan);

}  // namespace sluice::archive_module
