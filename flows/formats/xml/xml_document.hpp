#pragma once

// Parses a whole XML document into a tree.

#include <cstdint>
#include <string_view>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/formats/xml/xml_parser.hpp>

namespace sluice::formats::xml {

/// A whole XML document in memory.
struct XmlDocument {
  /// The tree takes about ten times as much.
  static constexpr ByteSize max_size = mebibytes(128);

  /// Both throw Error.
  static void check_size(std::uint64_t bytes);
  static XmlDocument parse(std::string_view text, bool allows_dtd);

  XmlPointer<xmlDoc, xmlFreeDoc> tree;
};

}  // namespace sluice::formats::xml
