#pragma once

// Reads the MIME types that a flow defines for IdentifyMimeType, in the XML format that NiFi takes.

#include <sluice/flows/modules/standard/content/media_types.hpp>

namespace sluice::standard_module {

/// Reads a `<mime-info>` document. Throws Error if it is not valid, or uses what is not supported.
std::vector<MediaType> parse_mime_info(std::string_view xml);

}  // namespace sluice::standard_module
