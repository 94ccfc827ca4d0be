#pragma once

// Converts an XML element to the fields of a record.

#include <string>

#include <sluice/flows/formats/xml/element_stream.hpp>
#include <sluice/flows/records/schema.hpp>

namespace sluice::formats::xml {

/// The names of the fields that are not elements.
struct Naming {
  std::string attribute_prefix;
  std::string content_field;  ///< for the text of an element that has attributes or elements too
};

/// An element as an object whose scalars are strings, which point into the element. XML does not show whether a single
/// element is an array, or one with attributes a scalar, so the schema decides that if there is one.
/// Throws Error if the schema names an attribute without its prefix.
records::Value to_object(const Element& element, const records::Schema* schema, const Naming& naming,
                         records::Arena& arena);

}  // namespace sluice::formats::xml
