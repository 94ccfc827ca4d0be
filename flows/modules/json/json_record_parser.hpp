#pragma once

// The parser of JsonTreeReader: finds the objects in JSON text that are records.

#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::json_module {

inline constexpr auto allow_comments = "Allow Comments";
inline constexpr auto parsing_strategy = "Parsing Strategy";

struct JsonRules {
  std::optional<std::string> starting_field;
  json::ReadOptions options;
  json::Leniency leniency = json::Leniency::none;
};

/// The rules must outlive the parser.
std::unique_ptr<records::RecordParser> json_record_parser(const Content& content, const JsonRules& rules);

}  // namespace sluice::json_module
