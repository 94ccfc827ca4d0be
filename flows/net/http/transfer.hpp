#pragma once

// One request and its response, through libcurl.

#include <memory>
#include <stop_token>
#include <string_view>

#include <curl/curl.h>

#include <sluice/flows/net/http/client.hpp>

namespace sluice::http {

/// What one thread needs for a transfer. The multi handle holds the open connections.
struct CurlHandles {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
};

struct SingleRequest {
  /// Whether the client asks for compression by itself, and so undoes it.
  bool offers_gzip() const;

  /// Throws a CallError that names the request.
  [[noreturn]] void fail(CallError::Kind kind, std::string_view reason) const;

  const ClientOptions& options;
  const ClientRequest& request;
  const Url& url;
  bool may_log_in;
  CURLSH* cookies;  ///< or null
};

/// Whether the client is to go on to another URL. The reader sees nothing of such a response.
bool is_followed(const ResponseHead& result, const ClientOptions& options);

/// Throws as Client::call() does.
ResponseHead transfer(CurlHandles& handles, const SingleRequest& exchange, const Client::Reader& reader,
                      const std::stop_token& stop);

}  // namespace sluice::http
