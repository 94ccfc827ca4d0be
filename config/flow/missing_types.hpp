#pragma once

// Maps NiFi's Java class names to types, and says what to use in place of a NiFi type that Sluice lacks.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::config {

/// NiFi's files have an element for it. It is imported as a processor of a missing type, to keep its place in the
/// graph.
inline constexpr std::string_view remote_group_type = "RemoteProcessGroup";

/// A type that NiFi has removed, and the spec that replaces it. Both belong to the catalog.
struct Succession {
  const NifiPredecessor* predecessor;
  const Spec* successor;
};

/// Nothing if no spec lists `type` in NifiMapping::predecessors.
std::optional<Succession> find_successor(std::string_view type, const Catalog& catalog);

/// The `type` for a Java class in a flow file: its last part, if that is enough to know it by. A predecessor that has
/// the last part of a present type, as NiFi 1's ConsumeKafka does, is listed and known by its whole name.
std::string type_of_class(std::string_view class_name, const Catalog& catalog);

/// What to tell someone whose flow has a type that the catalog lacks, with what to use instead if there is something.
/// Nothing if it is neither one of NiFi's types nor a Java class, and so probably misspelled.
std::optional<std::string> explain_missing_type(std::string_view type, const Catalog& catalog);

/// For a type of which explain_missing_type() knows nothing.
std::string unknown_type_message(std::string_view type, const Catalog& catalog);

}  // namespace sluice::config
