#pragma once

// NiFi's files as flow files. All that is known of NiFi's formats, old keys and dropped types is in this folder.

#include <string>
#include <string_view>

#include <sluice/config/checks/checked_flow.hpp>
#include <sluice/config/flow/load_options.hpp>
#include <sluice/config/json/json.hpp>

namespace sluice::nifi {

struct ImportedFlow {
  Json file;  ///< all that could be carried over, and what Sluice lacks as far as it can be written
  /// Has an error for each thing that could not be carried over, with its line in the NiFi file.
  CheckedFlow checked;
};

/// Reads JSON, or XML as nifi::parse_xml() does. Throws JsonError.
Json parse_flow_document(std::string_view bytes);

/// Converts a NiFi document for writing: it never holds a secret. `file` is for the messages. Throws JsonError if there
/// is no NiFi flow in it.
ImportedFlow import_nifi(const Json& document, const std::string& file, const LoadOptions& options = {});

/// The same for running, with the secrets that the document holds in the clear.
CheckedFlow check_nifi(const Json& document, const std::string& file, const LoadOptions& options);

}  // namespace sluice::nifi
