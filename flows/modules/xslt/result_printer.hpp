#pragma once

// Prints the result of a transformation. XML is laid out as in NiFi, and not as libxslt would.

#include <string>

#include <libxslt/xsltInternals.h>

namespace sluice::xslt_module {

/// Follows the stylesheet's `xsl:output`, and may change the result's white space. Throws Error.
std::string print_result(xmlDoc& result, xsltStylesheet* stylesheet);

}  // namespace sluice::xslt_module
