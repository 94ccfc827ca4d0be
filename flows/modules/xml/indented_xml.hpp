#pragma once

// Prints the nodes that EvaluateXPath finds.

#include <string>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>
#include <sluice/flows/sdk/xml_documents.hpp>

namespace sluice::xml_module {

using formats::xml::XmlDocument;

/// A node as a document of its own, indented as NiFi does it. Throws Error for an attribute.
std::string to_indented_xml(const xmlNode& node);

}  // namespace sluice::xml_module
