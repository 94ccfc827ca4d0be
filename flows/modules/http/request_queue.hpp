#pragma once

// Receives request bodies on the HTTP server's thread, and holds the complete requests until the listener's poll()
// makes flowfiles of them. ListenHTTP and HandleHttpRequest both use it.

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/processor.hpp>

namespace sluice::http_module {

/// A request that has come in whole.
struct ReceivedRequest {
  /// Call it once.
  Content store_body(Step& step) const;

  http::Request request;
  std::shared_ptr<http::Reply> reply;
  std::string small_body;
  Content large_body;  ///< which went to the disk as it came
};

struct BodyRules {
  ByteSize memory = kibibytes(128);  ///< a larger body streams to the disk
  std::optional<ByteSize> max_size;
  http::Coding coding = http::Coding::identity;  ///< to undo
  std::uint64_t max_expansion = 1;
};

/// Carries requests from a server's thread to a listener's poll(). It must outlive the server.
class RequestQueue {
 public:
  void open(Listener::EngineCallbacks callbacks) { callbacks_ = std::move(callbacks); }

  /// For a Handler. Throws RequestError under back pressure, and for a coding that it cannot undo.
  std::unique_ptr<http::BodyReceiver> receive(http::Request request, const BodyRules& rules);

  /// The oldest that wait. If it leaves some, it asks for another poll().
  std::deque<ReceivedRequest> take(std::size_t most = SIZE_MAX);

 private:
  class Spool;

  bool is_open();

  Listener::EngineCallbacks callbacks_;
  std::atomic<std::chrono::steady_clock::time_point> open_until_;
  std::mutex mutex_;
  std::deque<ReceivedRequest> waiting_;  ///< one at most for each connection
};

}  // namespace sluice::http_module
