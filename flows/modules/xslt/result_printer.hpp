#pragma once

// Prints the result of a transformation. XML is laid out as in NiFi, and not as libxslt would.

#include <cstdint>
#include <string>

#include <libxslt/xsltInternals.h>

namespace sluice::xslt_module {

/// Follows the stylesheet's `xsl:output`, and may change the result's white space. Throws Error, also past `max_bytes`.
std::string print_result(xmlDoc& result, xsltStylesheet* stylesheet, std::uint64_t max_bytes);

}  // namespace sluice::xslt_module
