#pragma once

// The server's side of HTTP/1.1 as bytes, with no sockets.

#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/net/http/server.hpp>

namespace sluice::http {

/// Reads one request after another. Each call takes what it can use off the front of `input`, and throws RequestError
/// if the request is malformed or its head too large.
class RequestParser {
 public:
  explicit RequestParser(std::size_t max_head_bytes);
  ~RequestParser();

  /// Makes ready for the next request.
  void reset();

  /// The request, once all of its head has come.
  std::optional<Request> read_head(std::string_view& input);

  /// With no receiver the body is dropped.
  void read_body(std::string_view& input, BodyReceiver* receiver);

  bool has_head() const;
  bool is_done() const;
  bool keeps_alive() const;

 private:
  class Beast;
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a response with this status has a body.
bool has_body(int status);

/// The status line and the headers, with the empty line after them.
std::string response_head(const Response& response, bool keeps_alive);

}  // namespace sluice::http
