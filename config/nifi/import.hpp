#pragma once

// Imports NiFi's files. An import reads the export (export.hpp), replaces removed types (successors.hpp), writes a flow
// file (flow_writer.hpp) and checks it. This folder knows NiFi's file formats. What differs for one type is in that
// type's Spec::nifi.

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

/// Converts a NiFi document for writing: the result never holds a secret. LoadOptions::settings_file is ignored. `file`
/// is for the messages. Throws JsonError if there is no NiFi flow in it.
ImportedFlow import_nifi(const Json& document, const std::string& file, const LoadOptions& options = {});

/// The same for running, with the secrets that the document holds in the clear.
CheckedFlow check_nifi(const Json& document, const std::string& file, const LoadOptions& options,
                       const Names& triggered = {});

}  // namespace sluice::nifi
