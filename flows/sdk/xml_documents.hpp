#pragma once

// Whole XML documents in memory, and the limits on what a schema or a stylesheet may read.
//
// Needs libxml2-dev.

#include <sluice/flows/formats/xml/read_guard.hpp>
#include <sluice/flows/formats/xml/xml_document.hpp>
