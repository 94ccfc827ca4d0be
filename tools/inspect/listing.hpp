#pragma once

// Printing a list of any length in bounded memory.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

/// The request's limit on what is listed, where 0 is none.
std::uint64_t limit_of(const Request& request, std::uint64_t by_default = 50);

/// Prints rows as they come, up to the request's limit: as a table, or as `{"<key>": [...], "more": false}`.
class Listing {
 public:
  using Cells = std::vector<std::string>;

  /// See TextTable for `alignments`.
  Listing(const Request& request, std::string key, std::string alignments, Cells heading);

  /// Adds a row, calling only the function for the requested format. Returns false, and adds nothing, once the limit is
  /// reached.
  bool add(const std::function<Cells()>& cells, const std::function<Json()>& json);

  /// `if_empty` is the line to print instead of a table with no rows.
  void finish(std::string_view if_empty);

 private:
  const Request& request_;
  const std::uint64_t limit_;
  const std::string key_;
  const std::string alignments_;
  const Cells heading_;
  command::TextTable page_;
  std::uint64_t rows_ = 0;
  bool has_more_ = false;
};

}  // namespace sluice::inspect
