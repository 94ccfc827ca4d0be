#pragma once

// Parses a whole XML document into a tree for EvaluateXPath, and prints its nodes.

#include <string>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::xml_module {

/// A whole XML document in memory.
struct XmlDocument {
  /// The tree takes about ten times as much.
  static constexpr ByteSize max_size = mebibytes(128);

  /// Both throw Error.
  static void check_size(std::uint64_t bytes);
  static XmlDocument parse(std::string_view text, bool allows_dtd);

  formats::xml::XmlPointer<xmlDoc, xmlFreeDoc> tree;
};

/// A node as a document of its own, indented as NiFi does it. Throws Error for an attribute.
std::string to_indented_xml(const xmlNode& node);

}  // namespace sluice::xml_module
