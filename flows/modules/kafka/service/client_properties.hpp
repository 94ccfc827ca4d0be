#pragma once

// The dynamic properties of Kafka3ConnectionService: settings under the names of Java's client, as NiFi takes them, or
// under librdkafka's.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::kafka_module {

class ClientProperties {
 public:
  /// Refuses a name that it does not know, one that would break a guarantee, and a value that librdkafka does not take.
  /// It leaves alone those for which is_sasl_property() holds.
  explicit ClientProperties(Setup& setup);

  /// Sets those that apply to the config's kind of client.
  void apply_to(ClientConfig& config) const;

  enum class Scope { both, consumer, producer };

 private:
  struct Setting {
    std::string name;
    std::string value;
    Scope scope;
  };

  void read(Setup& setup, const std::string& name);
  void check_together(Setup& setup) const;

  std::vector<Setting> settings_;
};

/// Throws Error, which does not quote the value, if no setting of that name is taken.
void check_client_property(std::string_view name, std::string_view value);

/// For the reference: a list of the names that are passed on.
std::string passed_client_properties();

}  // namespace sluice::kafka_module
