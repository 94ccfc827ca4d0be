#pragma once

// The manifest of a loadable module: the file NAME.module.json beside NAME.so. It holds the specs of the module's
// types, so that Sluice can list, describe and import them without loading any code. The build writes it.
//
//   {"sluice": "1.2.3", "summary": "...", "needs": "librdkafka-dev", "types": ["PublishKafka"], "specs": [...]}
//
// A module that was left out of the build has no "specs". Their encoding follows the fields of Spec, and only the same
// version of Sluice reads it. The other keys are the same in every version.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/catalog.hpp>

namespace sluice {

inline constexpr std::string_view manifest_suffix = ".module.json";

struct Manifest {
  ModuleInfo info;
  std::string needs;        ///< what must be installed to build the module; may be empty
  std::vector<Spec> specs;  ///< empty if `info` has a problem
};

std::string encode_manifest(const Manifest& manifest);

/// The specs come without code: `create` and `create_service` are null, and a `convert` does nothing. A module that was
/// left out, or built for another version, has that as its problem. Throws std::exception if the text is no manifest.
Manifest decode_manifest(const std::string& name, std::string_view text);

}  // namespace sluice
