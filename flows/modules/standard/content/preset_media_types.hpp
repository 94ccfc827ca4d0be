#pragma once

// The MIME types that IdentifyMimeType knows without configuration.

#include <sluice/flows/modules/standard/content/media_types.hpp>

namespace sluice::standard_module {

/// The common types, by the names and usual extensions that NiFi gives them. Flows route on those, and the system's
/// own databases name many types otherwise.
std::vector<MediaType> preset_media_types();

}  // namespace sluice::standard_module
