#pragma once

// The interface of MergeContent's formats, and the two simplest of them.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::archive_module {

/// Writes one bundle in one format: for each member open(), write() and close(), and at the end finish().
/// What cannot be written in the format throws Error.
class BundleWriter {
 public:
  virtual ~BundleWriter() = default;

  /// Returns why the member must be left out, in which case nothing follows for it.
  virtual std::optional<std::string_view> open(const FlowFile& member) = 0;
  virtual void write(std::string_view content) { output.append(content); }
  virtual void close() {}
  virtual void finish() {}

  /// The bytes of the bundle, which the caller takes away as they come.
  std::string output;
};

struct Delimiters {
  std::string header;
  std::string demarcator;
  std::string footer;
};

std::unique_ptr<BundleWriter> concatenating_bundle_writer(Delimiters delimiters);

/// NiFi's FlowFile Stream, in version 2 or 3: each member's attributes and content.
std::unique_ptr<BundleWriter> flowfile_stream_bundle_writer(int version);

}  // namespace sluice::archive_module
