#pragma once

// The URL of a lookup, into which the values of records go.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/sdk/expressions.hpp>

namespace sluice::http_module {

/// A URL with `${...}` in it. After the host and port, what each of those yields is percent-encoded, so that it stays
/// within its segment or parameter. Up to there, no value of a record counts. Safe to use from several threads.
class UrlTemplate {
 public:
  struct Filled {
    std::string url;
    bool has_fixed_server = true;  ///< no attribute chose the host or port
  };

  explicit UrlTemplate(const Expression& source);

  /// `coordinates` hide the attributes of their names. Throws Error if one would choose the server, or if a value would
  /// lead out of its place in the path.
  Filled fill(const FlowFile& flowfile, std::span<const Variable> coordinates) const;

 private:
  struct Piece {
    Expression expression;
    bool encodes_itself;  ///< as `${name:urlEncode()}` does
  };

  std::vector<Piece> pieces_;
};

}  // namespace sluice::http_module
