#pragma once

#include <sluice/tools/command/flow_arguments.hpp>
#include <sluice/tools/operate/versions.hpp>

namespace sluice::operate {

/// A text that changes whenever the file does.
std::string file_fingerprint(const std::string& path);

/// A flow with the texts that it was read from. They may have errors.
struct Revision {
  /// Takes what `instead` has in place of the files on the disk. Throws Error for a bad file of parameters.
  static Revision load(const command::FlowArguments& arguments, const FlowTexts& instead = {},
                       const Flow* running = nullptr);

  /// The path for a name in FlowTexts.
  static std::string path_of(const command::FlowArguments& arguments, const std::string& name);

  /// Whether each file still has these bytes. A pipe, which cannot be read again, counts as unchanged, and so
  /// does a flow that has no file.
  bool matches_disk(const command::FlowArguments& arguments) const;

  /// An empty object if the texts could not be parsed.
  const Json& document() const;

  /// Sets `number`, and tells the flow.
  void number_in_cluster(std::uint64_t version);

  FlowTexts texts;
  /// The files beside those, which versions do not keep: parameters' files, `--params` and `--settings`. Each has its
  /// stamp_of() from before it was read.
  std::map<std::string, std::string> other_files;
  /// For the audit log: what those files gave, by a name for it. A value that may be secret is told by its file's time.
  std::map<std::string, std::string> outside_values;
  CheckedFlow checked;
  std::uint64_t number = 0;  ///< as a Version, once it is one
};

}  // namespace sluice::operate
