#include <algorithm>
#include <array>
#include <exception>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/redirect.hpp>
#include <sluice/flows/net/http/response_reader.hpp>
#include <sluice/flows/net/http/transfer.hpp>

namespace sluice::http {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = CallError::Kind;

/// Some servers close a connection that has been idle for 2 seconds. A request that crossed with that could not be told
/// from one that was lost on the way back, so one that must not be repeated takes a new connection sooner.
constexpr Duration max_idle_time_if_not_idempotent = std::chrono::seconds(1);

bool is_idempotent(std::string_view method) {
  constexpr auto methods = std::to_array<std::string_view>({"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"});
  return std::ranges::count(methods, method) > 0;
}

Kind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
      return Kind::unknown_host;
    case CURLE_COULDNT_CONNECT:
      return Kind::no_connection;
    case CURLE_OPERATION_TIMEDOUT:  // the only limit that libcurl is given
      return Kind::connect_timeout;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
      return Kind::tls;
    default:
      return Kind::other;
  }
}

long millis(Duration duration) { return std::chrono::ceil<std::chrono::milliseconds>(duration).count(); }

class Transfer {
 public:
  Transfer(CurlHandles& handles, const SingleRequest& exchange, const Client::Reader& reader)
      : multi_(handles.multi.get()),
        easy_(handles.easy.get()),
        exchange_(exchange),
        options_(exchange.options),
        response_(easy_, exchange, reader) {}

  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_setopt(easy_, CURLOPT_COOKIEFILE, nullptr);  // which frees the list of such files
    curl_easy_reset(easy_);
    curl_slist_free_all(headers_);
  }

  ResponseHead run(const std::stop_token& stop) {
    set_connection();
    set_tls();
    set_request();
    set_callbacks();
    const CURLcode code = perform(stop);
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK && !response_.has_given_up()) fail(code);
    return response_.finish();
  }

 private:
  [[noreturn]] void fail(CURLcode code) const {
    const Kind kind = kind_of(code);
    if (is_unanswered_ && (kind != Kind::other || code == CURLE_ABORTED_BY_CALLBACK)) {
      exchange_.fail(Kind::other,
                     "the connection closed before an answer came, so the server may or may not have acted on it");
    }
    exchange_.fail(kind, reason_.front() != '\0' ? reason_.data() : curl_easy_strerror(code));
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(easy_, option, value); code != CURLE_OK) {
      exchange_.fail(Kind::other, curl_easy_strerror(code));
    }
  }

  void set_blob(CURLoption option, const std::string& bytes) {
    curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_NOCOPY};
    set(option, &blob);
  }

  void set_connection() {
    set(CURLOPT_ERRORBUFFER, reason_.data());
    set(CURLOPT_URL, exchange_.url.text.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");  // and not one from the environment
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, millis(options_.connect_timeout));
    const Duration max_idle_time =
        is_idempotent(exchange_.request.method) ? options_.idle_timeout : max_idle_time_if_not_idempotent;
    set(CURLOPT_MAXAGE_CONN, std::max(1L, millis(max_idle_time) / 1000));
    set(CURLOPT_FORBID_REUSE, options_.idle_connections == 0 ? 1L : 0L);
    if (!options_.allows_http2) set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    if (exchange_.cookies != nullptr) {
      set(CURLOPT_SHARE, exchange_.cookies);
      set(CURLOPT_COOKIEFILE, "");  // which turns cookies on, and reads no file
    }
    if (exchange_.may_log_in && !options_.user.empty()) {
      set(CURLOPT_USERNAME, options_.user.c_str());
      set(CURLOPT_PASSWORD, options_.password.c_str());
      set(CURLOPT_HTTPAUTH, options_.uses_digest ? CURLAUTH_DIGEST : CURLAUTH_BASIC);
    }
  }

  void set_tls() {
    const net::TlsSettings& tls = options_.tls;
    long versions = tls.version == net::TlsVersion::v1_3 ? CURL_SSLVERSION_TLSv1_3 : CURL_SSLVERSION_TLSv1_2;
    if (tls.version == net::TlsVersion::v1_2) versions |= CURL_SSLVERSION_MAX_TLSv1_2;
    set(CURLOPT_SSLVERSION, versions);
    if (!tls.key.empty()) {
      set_blob(CURLOPT_SSLKEY_BLOB, tls.key);
      set_blob(CURLOPT_SSLCERT_BLOB, tls.chain);
    }
    if (!tls.authorities.empty()) {
      set_blob(CURLOPT_CAINFO_BLOB, tls.authorities);
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    }
  }

  void add_line(const std::string& line) {
    curl_slist* longer = curl_slist_append(headers_, line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    headers_ = longer;
  }

  void set_request() {
    const ClientRequest& call = exchange_.request;
    if (call.body) {
      set(CURLOPT_POST, 1L);
      set(CURLOPT_POSTFIELDSIZE_LARGE, call.body->size ? static_cast<curl_off_t>(*call.body->size) : curl_off_t{-1});
    }
    if (call.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, call.method.c_str());

    // To libcurl `Name;` is an empty header, and `Name:` takes away one of its own.
    for (const auto& [name, value] : call.headers) {
      if (!is_framing(name)) add_line(trim(value).empty() ? name + ";" : fmt::format("{}: {}", name, value));
    }
    for (const char* name : {"Accept", "Content-Type", "Expect"}) {
      if (find_header(call.headers, name) == nullptr) add_line(fmt::format("{}:", name));
    }
    if (exchange_.offers_gzip()) add_line("Accept-Encoding: gzip");
    set(CURLOPT_HTTPHEADER, headers_);
  }

  /// An exception must not pass through libcurl. The value is what tells it to give up.
  template <auto method, std::size_t failure>
  static std::size_t relay(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      const std::size_t done = (transfer.*method)(std::span(bytes, size));
      transfer.note_progress();
      return done;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return failure;
    }
  }

  void set_callbacks() {
    set(CURLOPT_READFUNCTION, relay<&Transfer::on_send, CURL_READFUNC_ABORT>);
    set(CURLOPT_HEADERFUNCTION, relay<&Transfer::on_header, 0>);
    set(CURLOPT_WRITEFUNCTION, relay<&Transfer::on_body, 0>);
    set(
        CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int /*origin*/) {
          static_cast<Transfer*>(self)->body_ = nullptr;
          return offset == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
        });
    set(
        CURLOPT_PREREQFUNCTION, +[](void* self, char* /*peer*/, char* /*own*/, int /*peer_port*/, int /*own_port*/) {
          return static_cast<Transfer*>(self)->on_request() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
        });
    set(
        CURLOPT_OPENSOCKETFUNCTION, +[](void* self, curlsocktype /*type*/, curl_sockaddr* peer) -> curl_socket_t {
          const int socket = static_cast<Transfer*>(self)->options_.network->open_socket(peer->addr);
          return socket < 0 ? CURL_SOCKET_BAD : socket;
        });
    for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_SEEKDATA,
                                    CURLOPT_PREREQDATA, CURLOPT_OPENSOCKETDATA}) {
      set(option, this);
    }
  }

  /// libcurl has no limit on silence, and its easy interface cannot be woken.
  CURLcode perform(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_); });
    CURLMcode code = curl_multi_add_handle(multi_, easy_);
    int running = 1;
    while (code == CURLM_OK && (code = curl_multi_perform(multi_, &running)) == CURLM_OK && running > 0) {
      if (stop.stop_requested()) throw Stopped();
      const Duration silence_limit = is_sending_ ? options_.write_timeout : options_.read_timeout;
      Duration left = std::chrono::minutes(1);
      if (last_progress_ && silence_limit > Duration::zero())
        left = std::min(left, *last_progress_ + silence_limit - Clock::now());
      if (left <= Duration::zero()) {
        exchange_.fail(Kind::timeout, fmt::format("the server {} nothing for {}", is_sending_ ? "took" : "sent",
                                                  to_text(silence_limit)));
      }
      code = curl_multi_poll(multi_, nullptr, 0, static_cast<int>(millis(left)), nullptr);
    }
    const CURLMsg* message = curl_multi_info_read(multi_, &running);
    if (message == nullptr) exchange_.fail(Kind::other, curl_multi_strerror(code));
    return message->data.result;
  }

  void note_progress() { last_progress_ = Clock::now(); }

  /// Returns whether the request may go out. libcurl sends one again if a reused connection closes with no answer.
  bool on_request() {
    note_progress();
    return is_idempotent(exchange_.request.method) || !std::exchange(is_unanswered_, true);
  }

  std::size_t on_send(std::span<char> buffer) {
    if (!body_) {
      body_ = exchange_.request.body->open();
      sent_bytes_ = 0;
    }
    const std::size_t size = body_(buffer);
    is_sending_ = size > 0 && (sent_bytes_ += size) != exchange_.request.body->size;
    return size;
  }

  std::size_t on_header(std::span<char> bytes) {
    is_unanswered_ = false;
    response_.add_header_line({bytes.data(), bytes.size()});
    return bytes.size();
  }

  std::size_t on_body(std::span<char> bytes) {
    response_.add_body({bytes.data(), bytes.size()});
    return response_.has_given_up() ? 0 : bytes.size();
  }

  CURLM* multi_;
  CURL* easy_;
  const SingleRequest& exchange_;
  const ClientOptions& options_;
  ResponseReader response_;
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::exception_ptr thrown_;
  std::optional<Clock::time_point> last_progress_;  ///< nothing until it has a connection

  Pull body_;
  std::uint64_t sent_bytes_ = 0;
  bool is_sending_ = false;
  bool is_unanswered_ = false;  ///< a request that must not be repeated has gone out
};

}  // namespace

bool SingleRequest::offers_gzip() const {
  return find_header(request.headers, "Accept-Encoding") == nullptr && find_header(request.headers, "Range") == nullptr;
}

void SingleRequest::fail(CallError::Kind kind, std::string_view reason) const {
  throw CallError(kind, fmt::format("{} to {} failed: {}", request.method, url.origin, printable(reason)));
}

bool is_followed(const ResponseHead& result, const ClientOptions& options) {
  return options.follows_redirects && is_redirect(result) && result.redirect_refusal.empty();
}

ResponseHead transfer(CurlHandles& handles, const SingleRequest& exchange, const Client::Reader& reader,
                      const std::stop_token& stop) {
  return Transfer(handles, exchange, reader).run(stop);
}

}  // namespace sluice::http
