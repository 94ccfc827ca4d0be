#pragma once

// What an operation of the API is given, and how it answers.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/net/http/server.hpp>
#include <sluice/tools/operate/audit_log.hpp>
#include <sluice/tools/operate/users.hpp>

namespace sluice::api {

/// The parameters of a URL, in order.
struct Query {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  static Query parse(std::string_view text);
  std::string text() const;

  std::optional<std::string> find(std::string_view name) const;
  std::string get(std::string_view name) const { return find(name).value_or(""); }

  /// Throws Error if it is not a whole number.
  std::optional<std::uint64_t> number(std::string_view name) const;

  Pairs pairs;
};

std::string percent_encoded(std::string_view text);

/// The authenticated user behind a request.
struct Caller {
  operate::Principal principal;
  operate::UserRole role = operate::UserRole::viewer;
  std::string credential;  ///< the hash of the token that was sent

  /// Whether the caller may see messages and reasons, which may quote attributes and content.
  bool sees_data() const { return role > operate::UserRole::viewer; }
};

struct Call {
  http::Request request;
  Query query;
  std::string body;
  Caller caller;
};

/// Which pool of threads runs an operation. A slow operation delays only others of the same workload.
enum class Workload { health, memory, disk, change, sign_in, cluster };

struct Operation {
  Workload workload;
  /// Throws http::RequestError, Conflict for 409, Outage for 503, or Error for 400.
  std::function<http::Response(const Call&)> perform;
  /// Whether the server is to put it in the audit log, with its parameters.
  bool is_audited = false;
};

/// By their `operationId`.
using Operations = std::map<std::string, Operation, std::less<>>;

http::Response json_response(const Json& json, int status = 200);
Json seconds_json(Duration duration);

}  // namespace sluice::api
