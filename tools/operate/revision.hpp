#pragma once

// A flow as it was loaded, with what is needed to notice later that its files have changed.

#include <sluice/tools/command/flow_arguments.hpp>
#include <sluice/tools/operate/versions.hpp>

namespace sluice::operate {

/// A text that changes whenever the file does.
std::string file_fingerprint(const std::string& path);

/// What a flow is loaded for. One that is only looked at has its scripts compiled and not run, and must not be started.
enum class Purpose { run, look };

/// A flow with the texts that it was read from. They may have errors.
struct Revision {
  /// Uses the texts in `instead` in place of those files on the disk. Throws Error for a bad file of parameters.
  static Revision load(const command::FlowArguments& arguments, const FlowTexts& instead = {},
                       const Flow* running = nullptr, Purpose purpose = Purpose::run);

  /// The path for a name in FlowTexts.
  static std::string path_of(const command::FlowArguments& arguments, const std::string& name);

  /// Whether each file still has these bytes. A pipe, which cannot be read again, counts as unchanged, and so
  /// does a flow that has no file.
  bool matches_disk(const command::FlowArguments& arguments) const;

  /// An empty object if the texts could not be parsed.
  const Json& document() const;

  /// The command's types, with those that the flow's settings add.
  const Catalog& catalog() const;

  /// Sets `number`, and the flow's own version.
  void number_in_cluster(std::uint64_t version);

  FlowTexts texts;
  /// The other files that it read, which versions do not keep: parameters' files, `--params` and `--settings`. Each has
  /// its file_fingerprint() from before it was read.
  std::map<std::string, std::string> other_files;
  /// For the audit log: the values from those files, each under a description. A value that may be secret is replaced
  /// by its file's modification time.
  std::map<std::string, std::string> outside_values;
  CheckedFlow checked;
  std::uint64_t number = 0;  ///< as a Version, once it is one
};

}  // namespace sluice::operate
