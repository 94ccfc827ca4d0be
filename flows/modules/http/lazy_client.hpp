#pragma once

// An HTTP client that is made on first use, since a constructor must not read the key files of its SSL context.

#include <memory>
#include <mutex>
#include <utility>

#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {

/// Safe to use from several threads.
class LazyClient {
 public:
  /// `tls` may be null.
  LazyClient(http::ClientOptions options, std::shared_ptr<TlsProvider> tls)
      : options_(std::move(options)), tls_(std::move(tls)) {}

  /// Throws Outage if the key files cannot be read.
  std::shared_ptr<const http::Client> get(Environment& environment) const {
    const std::lock_guard lock(mutex_);
    if (client_) return client_;
    http::ClientOptions options = options_;
    options.network = &environment.network();
    try {
      if (tls_) options.tls = tls_->load();
    } catch (const Error& error) {
      throw Outage(error.what());
    }
    return client_ = std::make_shared<http::Client>(std::move(options));
  }

  /// Closes its connections, once no call uses them. The next get() makes a new client.
  void reset() {
    const std::lock_guard lock(mutex_);
    client_.reset();
  }

 private:
  http::ClientOptions options_;
  std::shared_ptr<TlsProvider> tls_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const http::Client> client_;
};

}  // namespace sluice::http_module
