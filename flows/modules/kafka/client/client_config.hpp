#pragma once

// The settings of one client, under librdkafka's names.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <librdkafka/rdkafka.h>

namespace sluice::kafka_module {

enum class ClientKind { consumer, producer };

/// What a client presents for SASL OAUTHBEARER.
struct BearerToken {
  std::string value;
  std::int64_t expires_epoch_ms = 0;
  std::vector<std::pair<std::string, std::string>> extensions;
};

/// A value. A setting that has two names, such as `linger.ms`, may go by either. It holds passwords and keys, so it
/// must never be logged.
class ClientConfig {
 public:
  using Native = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;

  explicit ClientConfig(ClientKind kind) : kind_(kind) {}

  ClientKind kind() const { return kind_; }

  /// Replaces any earlier value, the user's too.
  void set(std::string_view name, std::string value);

  /// Replaces an earlier default, but nothing that set() has given. The user's dynamic properties come through set().
  void set_default(std::string_view name, std::string value);

  std::optional<std::string> get(std::string_view name) const;

  /// Throws Error if librdkafka does not know a name, or refuses a value.
  Native to_native() const;

  /// Fetches a token, on a thread of librdkafka's. What it throws shows in Client::outage(). May be null.
  std::function<BearerToken(const std::stop_token&)> fetch_token;

  /// Keeps the files that the settings name, if they exist only in memory.
  std::shared_ptr<const void> files;

 private:
  struct Setting {
    std::string value;
    bool is_default = false;
  };

  ClientKind kind_;
  std::map<std::string, Setting, std::less<>> settings_;
};

}  // namespace sluice::kafka_module
