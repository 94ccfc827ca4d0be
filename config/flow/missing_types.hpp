#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::config {

/// The `type` for a Java class in a flow file: its last part, if that is enough to know it by.
std::string type_of_class(std::string_view class_name, const Catalog& catalog);

/// What to tell someone whose flow has a type that the catalog lacks, with what to use instead if there is something.
/// Nothing if it is neither one of NiFi's types nor a Java class, and so probably misspelled.
std::optional<std::string> explain_missing_type(std::string_view type, const Catalog& catalog);

}  // namespace sluice::config
