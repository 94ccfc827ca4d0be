#pragma once

#include <sluice/tools/commands.hpp>
#include <sluice/tools/operate/versions.hpp>

namespace sluice {

/// A flow with the texts that it was read from. They may have errors.
struct Revision {
  /// Takes what `instead` has in place of the files on the disk. Throws Error for a bad file of parameters.
  static Revision load(const FlowArguments& arguments, const FlowTexts& instead = {}, const Flow* running = nullptr);

  /// The path for a name in FlowTexts.
  static std::string path_of(const FlowArguments& arguments, const std::string& name);

  /// Whether each file still has these bytes. A pipe, which cannot be read again, counts as unchanged, and so
  /// does a flow that has no file.
  bool matches_disk(const FlowArguments& arguments) const;

  /// An empty object if the texts could not be parsed.
  const Json& document() const;

  /// Sets `number`, and tells the flow.
  void number_in_cluster(std::uint64_t version);

  FlowTexts texts;
  CheckedFlow checked;
  std::uint64_t number = 0;  ///< as a Version, once it is one
};

}  // namespace sluice
