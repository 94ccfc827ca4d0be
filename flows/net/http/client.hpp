#pragma once

// An HTTP client on libcurl. It speaks only http and https, and checks every certificate.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/net/http/content_coding.hpp>
#include <sluice/flows/net/http/message.hpp>
#include <sluice/flows/net/tls.hpp>
#include <sluice/flows/os/network.hpp>

namespace sluice::http {

struct ClientOptions {
  Duration connect_timeout = std::chrono::seconds(5);
  Duration read_timeout = std::chrono::seconds(15);  ///< the longest silence
  Duration write_timeout = std::chrono::seconds(15);
  Duration idle_timeout = std::chrono::minutes(5);  ///< a connection that has been idle for longer is not used again
  std::size_t idle_connections = 5;
  bool allows_http2 = true;
  bool follows_redirects = true;
  bool keeps_cookies = false;
  std::string user;
  std::string password;
  bool uses_digest = false;
  std::uint64_t max_expansion = 200;
  net::TlsSettings tls;
  Network* network = &Network::system();  ///< must outlive the client
};

struct RequestBody {
  /// Starts from the beginning. A redirect or a stale connection makes it start again.
  std::function<Pull()> open;
  std::optional<std::uint64_t> size;  ///< without it the body goes in chunks
};

struct ClientRequest {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::optional<RequestBody> body;
};

/// The head of the last response, after any redirects.
struct ResponseHead {
  int status = 0;
  std::string reason;
  Headers headers;
  std::string url;                    ///< with no user or password
  std::string server_subject;         ///< the subject of its certificate
  std::string_view redirect_refusal;  ///< for a redirect that it would not follow: why
};

/// No whole response came. The message shows no part of the URL but its host and port, and no header's value.
class CallError : public Error {
 public:
  enum class Kind { bad_request, unknown_host, no_connection, connect_timeout, tls, timeout, other };

  CallError(Kind kind, const std::string& message) : Error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

  /// Whether the server of the call's own URL could not be reached, so that nothing was sent.
  bool is_unreachable() const {
    return !follows_redirect &&
           (kind_ == Kind::unknown_host || kind_ == Kind::no_connection || kind_ == Kind::connect_timeout);
  }

  bool follows_redirect = false;  ///< an earlier request of the call was answered

 private:
  Kind kind_;
};

/// The parts of an http or https URL.
struct Url {
  /// Throws CallError.
  explicit Url(const std::string& given);

  /// Where a link from here leads. Throws CallError.
  Url resolve(const std::string& link) const;

  std::string text;
  std::string without_user;
  std::string origin;  ///< scheme, host and port
  std::string path;
};

/// How long a `Retry-After` header asks to wait, if it is a number of seconds or a date.
std::optional<Duration> retry_after(const Headers& headers, TimePoint now);

/// Keeps connections open between calls. Safe to use from several threads.
class Client {
 public:
  /// Is given the body piece by piece, decompressed, and returns whether it wants more.
  using Reader = std::function<bool(const ResponseHead&, std::string_view)>;

  explicit Client(ClientOptions options);
  ~Client();

  /// Throws CallError, Stopped, and whatever the request's body or the reader throws.
  ResponseHead call(ClientRequest call, const Reader& reader, const std::stop_token& stop = {}) const;

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace sluice::http
