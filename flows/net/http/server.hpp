#pragma once

// An HTTP/1.1 server on one thread of its own. Bodies stream both ways, and a request may be answered later from any
// thread. It holds no timer while no client is connected.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/content.hpp>
#include <sluice/flows/net/http/message.hpp>
#include <sluice/flows/net/tls.hpp>

namespace sluice::http {

/// What all requests of one connection share.
struct Peer {
  std::string address;
  std::string local_address;
  bool is_secure = false;
  net::PeerIdentity identity;
};

struct Request {
  std::string method;
  std::string path;  ///< as it was sent, with its escapes
  std::optional<std::string> query;
  int minor_version = 1;
  Headers headers;
  std::optional<std::uint64_t> length;  ///< of the body, if the client has said
  std::shared_ptr<const Peer> peer;
};

struct Response {
  int status = 200;
  Headers headers;   ///< which have passed check_header(); the server adds the length and the date
  std::string text;  ///< the body is this, and then `content`
  Content content;
  /// Called once, from any thread, with whether all of it was handed to the network.
  std::function<void(bool)> on_sent;

  /// A line of plain text.
  static Response plain_text(int status, std::string_view message);
};

/// Thrown by a Handler or a BodyReceiver to answer at once with this status and message.
class RequestError : public Error {
 public:
  RequestError(int status, const std::string& message, Headers headers = {})
      : Error(message), status_(status), headers_(std::move(headers)) {}

  /// 405. `allowed` are the methods that the path has, with commas between them.
  static RequestError method_not_allowed(const std::string& allowed);

  int status() const { return status_; }
  Response response() const;

 private:
  int status_;
  Headers headers_;
};

/// The way to answer one request. It may outlive the server. If it goes unused, the answer is 503.
class Reply {
 public:
  virtual ~Reply() = default;

  /// Call it once, from any thread. It does not block.
  virtual void send(Response response) = 0;
};

/// Takes one request's body, on the server's thread. It is destroyed with no finish() if the body does not all come.
class BodyReceiver {
 public:
  virtual ~BodyReceiver() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish(std::shared_ptr<Reply> reply) = 0;
};

/// A receiver that drops the body and then gives this answer.
std::unique_ptr<BodyReceiver> respond_with(Response response);

/// Called on the server's thread when the head of a request has come.
using Handler = std::function<std::unique_ptr<BodyReceiver>(Request)>;

struct ServerOptions {
  std::string host = "127.0.0.1";  ///< an address or a name
  std::uint16_t port = 0;          ///< zero for any that is free
  std::shared_ptr<ssl_ctx_st> tls;
  std::size_t max_head_bytes = kibibytes(8).bytes;
  /// More clients wait their turn. Never more than half of the files that the process may open.
  std::size_t max_connections = 200;
  /// What a client has for the handshake, to begin a request, to finish its head, and for each 4 KB of a body.
  Duration client_timeout = std::chrono::seconds(30);
  /// A request that has had no answer for this long gets 503.
  std::optional<Duration> answer_timeout;
  /// For all bodies together, as sent.
  std::optional<ByteSize> max_per_second;
};

class Server {
 public:
  /// Starts listening. Throws Error if it cannot.
  Server(ServerOptions options, Handler handler);

  /// Answers 503 to those who still wait, and ends the thread.
  ~Server();

  /// Throws what the constructor would, and lets no client in.
  static void check(const ServerOptions& options);

  std::uint16_t port() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice::http
