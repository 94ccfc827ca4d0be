#pragma once

// XML: a streaming parser that opens no file or address, elements as records, and escaping.
//
// Needs libxml2-dev.

#include <sluice/flows/formats/xml/element_values.hpp>
#include <sluice/flows/formats/xml/markup.hpp>
#include <sluice/flows/formats/xml/xml_parser.hpp>
