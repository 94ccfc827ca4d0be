#pragma once

// The server and its client both take their routes from openapi.json, so the document always matches what they do.

#include <optional>
#include <string>
#include <vector>

#include <sluice/tools/api/call.hpp>

namespace sluice::api {

struct Route {
  struct Parameter {
    std::string name;
    Json schema;
    bool is_required = false;
  };

  /// Throws Error for a parameter that is unknown, missing, repeated or not as its schema says.
  void check(const Query& query) const;

  std::string operation;
  std::string method;
  std::string path;
  std::optional<operate::UserRole> role;  ///< the lowest that may call it; nothing if it is public
  std::vector<Parameter> parameters;
  bool takes_body = false;
  /// A password is slow to check, so the operation does that itself, off the server's thread.
  bool takes_password = false;
};

const std::vector<Route>& routes();
const Route& route_of(std::string_view operation);

}  // namespace sluice::api
