#pragma once

// The value of `sasl.jaas.config`, in which Java's client takes its credentials:
//
//     org.apache.kafka.common.security.plain.PlainLoginModule required username="alice" password="secret";

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace sluice::kafka_module {

struct JaasConfig {
  /// Throws Error unless the text is one login module. The message quotes none of it.
  static JaasConfig parse(std::string_view text);

  std::string module;  ///< without its package
  std::map<std::string, std::string, std::less<>> options;
};

}  // namespace sluice::kafka_module
