#include <array>
#include <utility>

#include <sluice/flows/modules/kafka/client/client_config.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

std::string main_name(std::string_view name) {
  static constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"compression.codec", "compression.type"},
      {"delivery.timeout.ms", "message.timeout.ms"},
      {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
      {"max.in.flight", "max.in.flight.requests.per.connection"},
      {"message.send.max.retries", "retries"},
      {"queue.buffering.max.ms", "linger.ms"},
      {"request.required.acks", "acks"},
  });
  for (const auto& [alias, main] : aliases) {
    if (name == alias) return std::string(main);
  }
  return std::string(name);
}

}  // namespace

void ClientConfig::set(std::string_view name, std::string value) {
  settings_[main_name(name)] = {std::move(value), false};
}

void ClientConfig::set_default(std::string_view name, std::string value) {
  const auto [place, is_new] = settings_.try_emplace(main_name(name));
  if (is_new || place->second.is_default) place->second = {std::move(value), true};
}

std::optional<std::string> ClientConfig::get(std::string_view name) const {
  const auto found = settings_.find(main_name(name));
  if (found == settings_.end()) return std::nullopt;
  return found->second.value;
}

ClientConfig::Native ClientConfig::to_native() const {
  Native native(rd_kafka_conf_new(), &rd_kafka_conf_destroy);
  const auto apply = [&](const std::string& name, const std::string& value) {
    std::array<char, 512> reason{};
    if (rd_kafka_conf_set(native.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) != RD_KAFKA_CONF_OK)
      throw Error("librdkafka refuses the setting {}: {}", name, trim(reason.data()));
  };
  for (const auto& [name, setting] : settings_) apply(name, setting.value);

  // librdkafka makes no producer whose requests may outlast its transactions.
  if (get("transactional.id")) {
    const auto transaction_ms = parse_integer(get("transaction.timeout.ms").value_or("60000"));
    const auto request_ms = parse_integer(get("socket.timeout.ms").value_or(""));
    if (transaction_ms && request_ms > transaction_ms) apply("socket.timeout.ms", std::to_string(*transaction_ms));
  }
  return native;
}

}  // namespace sluice::kafka_module
