#include <array>
#include <utility>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::kafka_module {

void ClientConfig::set(std::string name, std::string value) { settings_[std::move(name)] = {std::move(value), false}; }

void ClientConfig::set_default(std::string name, std::string value) {
  const auto [place, is_new] = settings_.try_emplace(std::move(name));
  if (is_new || place->second.is_default) place->second = {std::move(value), true};
}

std::optional<std::string> ClientConfig::get(std::string_view name) const {
  const auto found = settings_.find(name);
  if (found == settings_.end()) return std::nullopt;
  return found->second.value;
}

ClientConfig::Native ClientConfig::to_native() const {
  Native native(rd_kafka_conf_new(), &rd_kafka_conf_destroy);
  std::array<char, 512> reason{};
  for (const auto& [name, setting] : settings_) {
    if (rd_kafka_conf_set(native.get(), name.c_str(), setting.value.c_str(), reason.data(), reason.size()) !=
        RD_KAFKA_CONF_OK) {
      throw Error("librdkafka refuses the setting {}: {}", name, reason.data());
    }
  }
  return native;
}

}  // namespace sluice::kafka_module
