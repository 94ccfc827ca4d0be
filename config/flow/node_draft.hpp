#pragma once

// Reads one processor or port of a flow file: its type, properties and schedule. Its connections are read later, by
// checks/connections.hpp.

#include <optional>
#include <vector>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// A processor or port before its connections are known. What cannot be known because of an error is marked as unknown,
/// so that one mistake causes only one message.
struct NodeDraft {
  enum class Form { unknown, source, parking, gathering, other };

  const FlattenedFlow::Component* part = nullptr;
  std::optional<Node> node;  ///< unless the type is unknown; without routes
  Form form = Form::unknown;
  bool relationships_known = false;  ///< whether the setup lists all of them
  bool is_placeholder = false;       ///< it has whichever relationships the flow names

  /// For a disabled processor that cannot run as it is written: see placeholder_setup(). Needs a node.
  void become_placeholder(const std::string& problem);
};

/// Whether it is a processor with `"disabled": true`. Errors in its type, properties and relationships are then only
/// warnings, as are those of services that nothing else uses. So it must be read after the enabled processors.
bool may_be_invalid(const FlattenedFlow::Component& part);

NodeDraft read_node(ConfigReader& reader, const FlattenedFlow::Component& part, const Catalog& catalog,
                    const SetupContext& context);

}  // namespace sluice::config
