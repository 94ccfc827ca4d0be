#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/path_lock.hpp>
#include <sluice/tools/api/client.hpp>
#include <sluice/tools/api/routes.hpp>

namespace sluice::api {
namespace {

/// If the server has stopped, another program may have its address by now, and must not be sent the token.
std::string served_at(const std::string& data_directory) {
  const operate::ControlDirectory directory(data_directory);
  const std::string path = directory.path(operate::ControlDirectory::address_file);
  if (!FileSystem().status(path) || os::PathLock(path).try_take(os::PathLock::Kind::shared)) {
    throw Error("no flow serves its API on {}: start one with `sluice run`, or name its data directory with --data",
                printable(data_directory));
  }
  return std::string(trim(directory.read(operate::ControlDirectory::address_file).value_or("")));
}

}  // namespace

Client::Client(const std::string& data_directory)
    : url_(served_at(data_directory)),
      token_(trim(operate::ControlDirectory(data_directory).read(operate::ControlDirectory::token_file).value_or(""))),
      client_({.read_timeout = std::chrono::minutes(6), .allows_http2 = false, .follows_redirects = false}) {}

http::ResponseHead Client::call(std::string_view operation, const Query& query, http::Headers headers,
                                const http::Client::Reader& reader) const {
  const Route& route = route_of(operation);
  headers.push_back({"Authorization", "Bearer " + token_});
  return client_.call({route.method, url_ + route.path + "?" + query.text(), std::move(headers)}, reader);
}

Json Client::json(std::string_view operation, Query::Pairs parameters) const {
  std::string body;
  const http::ResponseHead result =
      call(operation, {std::move(parameters)}, {}, [&](const http::ResponseHead&, std::string_view bytes) {
        body += bytes;
        return true;
      });
  if (result.status != 200) throw Error(printable(trim(body)));
  return parse_json(body);
}

}  // namespace sluice::api
