#pragma once

// What GetFile and ListFile have in common: the properties that choose files, and the attributes that describe one.

#include <map>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/listing/file_listing.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::files_module {

/// Those that selection_of() reads, followed by `more`.
std::vector<PropertySpec> selection_properties(std::vector<PropertySpec> more);

FileSelection selection_of(Setup& setup, bool to_remove);

/// For Processor::check().
void check_input_directory(const std::string& directory, Environment& environment);

class FileDescriber {
 public:
  /// `path_at_top` is the `path` of a file that is in no subdirectory.
  explicit FileDescriber(std::string path_at_top) : path_at_top_(std::move(path_at_top)) {}

  /// Those that it writes, followed by `more`.
  std::vector<AttributeSpec> attributes(std::vector<AttributeSpec> more = {}) const;

  /// `filename`, `path` and `absolute.path`.
  void name(FlowFile& flowfile, const ListedFile& file) const;

  /// Times, owners and permissions.
  void describe(FlowFile& flowfile, const FileStatus& status);

  /// Accounts are looked up once from one call of this to the next.
  void forget_accounts();

 private:
  std::string path_at_top_;
  std::map<std::uint32_t, std::string> users_;
  std::map<std::uint32_t, std::string> groups_;
};

}  // namespace sluice::files_module
