#include <algorithm>
#include <mutex>
#include <vector>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/client.hpp>
#include <sluice/flows/net/http/redirect.hpp>
#include <sluice/flows/net/http/transfer.hpp>

namespace sluice::http {
namespace {

using Kind = CallError::Kind;

constexpr int max_redirects = 20;

/// A server must not be able to put a flowfile to sleep for good.
constexpr std::chrono::seconds longest_retry_after = std::chrono::days(7);

class UrlParser {
 public:
  /// A relative URL builds on the one before.
  void go_to(const std::string& url) {
    const CURLUcode code =
        url.find('\0') != std::string::npos
            ? CURLUE_MALFORMED_INPUT
            : curl_url_set(url_.get(), CURLUPART_URL, escaped(url).c_str(), CURLU_NON_SUPPORT_SCHEME);
    if (code != CURLUE_OK) {
      throw CallError(Kind::bad_request,
                      fmt::format("it is not a valid http or https URL: {}", curl_url_strerror(code)));
    }
    const std::string scheme = get(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") {
      throw CallError(Kind::bad_request, fmt::format("a URL must begin with http or https, and not {}", quote(scheme)));
    }
  }

  std::string get(CURLUPart part) const {
    char* text = nullptr;
    curl_url_get(url_.get(), part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text != nullptr ? text : "";
  }

  void remove(CURLUPart part) { curl_url_set(url_.get(), part, nullptr, 0); }

 private:
  /// With the characters escaped that people leave in a path or a query and that may not go on the wire.
  static std::string escaped(std::string_view url) {
    constexpr std::string_view unsafe = R"("<>`)";
    const std::size_t host = url.find("://");
    const std::size_t path = host == std::string_view::npos ? 0 : url.find_first_of("/?", host + 3);
    std::string text(url.substr(0, path));
    for (const char c : url.substr(text.size())) {
      const auto byte = static_cast<unsigned char>(c);
      if (byte <= ' ' || byte >= 0x7f || unsafe.find(c) != std::string_view::npos) {
        text += fmt::format("%{:02X}", byte);
      } else {
        text += c;
      }
    }
    return text;
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

void check(const ClientRequest& call) {
  try {
    if (!is_token(call.method)) throw Error("{} cannot be an HTTP method", quote(call.method));
    std::ranges::for_each(call.headers, check_header);
  } catch (const Error& error) {
    throw CallError(Kind::bad_request, error.what());
  }
}

}  // namespace

Url::Url(const std::string& given) {
  UrlParser parser;
  parser.go_to(given);
  text = parser.get(CURLUPART_URL);
  origin =
      fmt::format("{}://{}:{}", parser.get(CURLUPART_SCHEME), parser.get(CURLUPART_HOST), parser.get(CURLUPART_PORT));
  path = parser.get(CURLUPART_PATH);
  parser.remove(CURLUPART_USER);
  parser.remove(CURLUPART_PASSWORD);
  without_user = parser.get(CURLUPART_URL);
}

Url Url::resolve(const std::string& link) const {
  UrlParser parser;
  parser.go_to(text);
  parser.go_to(link);
  return Url(parser.get(CURLUPART_URL));
}

std::optional<Duration> retry_after(const Headers& headers, TimePoint now) {
  const std::string* value = find_header(headers, "Retry-After");
  if (value == nullptr) return std::nullopt;
  // Some servers give a fraction, which is rounded up.
  const std::string_view whole = std::string_view(*value).substr(0, value->find('.'));
  std::optional<std::int64_t> seconds = parse_integer(whole);
  if (seconds) {
    const bool has_fraction = value->find_first_of("123456789", whole.size()) != std::string::npos;
    if (has_fraction && *seconds < longest_retry_after.count()) ++*seconds;
  } else {
    const std::time_t date = curl_getdate(value->c_str(), nullptr);
    if (date < 0) return std::nullopt;
    // The date is by the server's clock, which may differ from ours.
    const std::time_t sent = curl_getdate(std::string(header_text(headers, "Date")).c_str(), nullptr);
    seconds = date - (sent >= 0 ? sent : epoch_millis(now) / 1000);
  }
  return std::clamp(std::chrono::seconds(*seconds), {}, longest_retry_after);
}

class Client::Pool {
 public:
  explicit Pool(ClientOptions given) : options(std::move(given)) {
    [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (!options.keeps_cookies) return;
    cookies.reset(curl_share_init());
    curl_share_setopt(cookies.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    curl_share_setopt(cookies.get(), CURLSHOPT_USERDATA, &cookie_mutex_);
    curl_share_setopt(
        cookies.get(), CURLSHOPT_LOCKFUNC,
        +[](CURL* /*easy*/, curl_lock_data /*data*/, curl_lock_access /*access*/, void* mutex) {
          static_cast<std::recursive_mutex*>(mutex)->lock();
        });
    curl_share_setopt(
        cookies.get(), CURLSHOPT_UNLOCKFUNC, +[](CURL* /*easy*/, curl_lock_data /*data*/, void* mutex) {
          static_cast<std::recursive_mutex*>(mutex)->unlock();
        });
  }

  ~Pool() {
    idle_.clear();
    cookies.reset();
  }

  CurlHandles take() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      CurlHandles handles = std::move(idle_.back());
      idle_.pop_back();
      return handles;
    }
    CurlHandles handles;
    if (!handles.multi || !handles.easy) throw Outage("libcurl cannot start: the process is out of files or memory");
    curl_multi_setopt(handles.multi.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(options.idle_connections));
    return handles;
  }

  void give_back(CurlHandles handles) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(handles));
  }

  const ClientOptions options;
  std::unique_ptr<CURLSH, decltype(&curl_share_cleanup)> cookies{nullptr, curl_share_cleanup};

 private:
  std::recursive_mutex cookie_mutex_;
  std::mutex mutex_;
  std::vector<CurlHandles> idle_;  ///< no more than there have been calls at once
};

Client::Client(ClientOptions options) : pool_(std::make_unique<Pool>(std::move(options))) {}
Client::~Client() = default;

ResponseHead Client::call(ClientRequest call, const Reader& reader, const std::stop_token& stop) const {
  check(call);
  Url url(call.url);
  CurlHandles handles = pool_->take();
  bool may_log_in = true;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    ResponseHead result;
    try {
      result = transfer(handles, {pool_->options, call, url, may_log_in, pool_->cookies.get()}, reader, stop);
    } catch (CallError& error) {
      error.follows_redirect = redirects > 0;
      throw;
    }
    if (!is_followed(result, pool_->options)) {
      pool_->give_back(std::move(handles));
      return result;
    }

    Url next = follow_redirect(call, url, result);
    may_log_in = may_log_in && next.origin == url.origin;
    url = std::move(next);
  }
  throw CallError(Kind::other, fmt::format("{} still redirects after {} redirects", url.origin, max_redirects));
}

}  // namespace sluice::http
