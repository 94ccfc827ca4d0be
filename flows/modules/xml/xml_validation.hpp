#pragma once

// Checks XML of any size for being well-formed, and against an XML Schema.

#include <libxml/xmlschemas.h>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/xml_documents.hpp>

namespace sluice::xml_module {

/// Several threads may validate against one at once.
using XmlSchema = formats::xml::XmlPointer<xmlSchema, xmlSchemaFree>;

/// Throws Error if it is no valid schema, or refers to something that it may not read.
XmlSchema compile_schema(const formats::xml::XmlSource& source, formats::xml::ReadGuard::ReadFile read_file);

/// The first fault of the document with its line, or the empty text. `schema` may be null.
std::string find_fault(const Content& content, xmlSchema* schema);

}  // namespace sluice::xml_module
