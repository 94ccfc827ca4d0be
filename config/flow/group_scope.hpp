#pragma once

// The parameters and the name prefix that apply inside one process group of a flow.

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/expression/expression.hpp>

namespace sluice::config {

/// The parameters that the text refers to. Escapes are ignored, since they differ inside an expression, and listing a
/// parameter too many does less harm than missing one.
std::vector<std::string> parameters_in(std::string_view text);

struct ParameterSet {
  Parameters values;
  std::set<std::string, std::less<>> secrets;  ///< names
  std::set<std::string, std::less<>>
      missing;  ///< names of those that were reported to have no value, and hold a placeholder

  /// The name of a secret parameter that the text refers to.
  std::optional<std::string> secret_in(std::string_view text) const;

  bool has_missing_in(std::string_view text) const;
};

/// What to tell someone who uses a secret where it might be shown.
std::string misplaced_secret_message(std::string_view name);

/// One group of a flow, or the flow's top level.
struct GroupScope {
  std::string file;
  std::string prefix;  ///< `outer/inner/`, or empty at the top
  const GroupScope* parent = nullptr;
  std::shared_ptr<const ParameterSet> parameters = std::make_shared<ParameterSet>();
};

}  // namespace sluice::config
