#pragma once

// The attributes in version 1 of NiFi's FlowFile package.

#include <string_view>

#include <sluice/flows/model/attributes.hpp>

namespace sluice::formats::archives {

/// Reads Java's XML form of properties. It opens no file or address that the text names, and refuses text that
/// declares entities. Throws Error.
AttributeMap parse_properties_xml(std::string_view xml);

}  // namespace sluice::formats::archives
