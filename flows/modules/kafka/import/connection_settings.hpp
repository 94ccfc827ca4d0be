#pragma once

// Moves an old processor's brokers, security and client settings to a Kafka3ConnectionService.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/nifi_conversion.hpp>

namespace sluice::kafka_module::importing {

class ConnectionSettings {
 public:
  explicit ConnectionSettings(NifiConversion& old) : old_(old) {}

  /// Gives the service a property, in place of any earlier value.
  void set(const std::string& property, const std::string& value);
  /// The same with the value of the processor's property `key`, if it has one.
  void move(std::string_view key, const std::string& property);
  /// The user has to give the property's value, as a parameter.
  void ask_for(const std::string& property) { unknown_.push_back(property); }

  /// For the generations from 0.9 on.
  void move_brokers_and_security();

  /// Takes each property that is left, except the successor's `own`, as a setting of the Kafka client. Then adds the
  /// service, and makes the processor refer to it.
  void finish(const std::vector<NifiRename>& own);

 private:
  void move_sasl(const std::string& protocol);
  void move_jaas_config(const std::string& text);
  void move_client_setting(const std::string& name);

  NifiConversion& old_;
  NifiConversion::Properties properties_;
  std::vector<std::string> unknown_;
};

}  // namespace sluice::kafka_module::importing
