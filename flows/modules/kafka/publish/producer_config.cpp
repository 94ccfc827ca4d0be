// The part of Producer that chooses librdkafka's settings.

#include <algorithm>
#include <string>

#include <sluice/flows/modules/kafka/publish/producer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

constexpr ByteSize default_buffer = mebibytes(32);
constexpr std::uint64_t default_record_batch_bytes = 1'000'000;

/// Readers wait this long behind the transaction of a producer that has died and does not come back.
constexpr std::uint64_t usual_transaction_ms = 60'000;
/// The most that a broker allows by default.
constexpr std::uint64_t long_transaction_ms = 900'000;

std::uint64_t number_or(const ClientConfig& config, std::string_view name, std::uint64_t otherwise) {
  const std::optional<std::int64_t> number = parse_integer(config.get(name).value_or(""));
  return number && *number > 0 ? static_cast<std::uint64_t>(*number) : otherwise;
}

}  // namespace

ClientConfig Producer::configure() {
  ClientConfig config = settings_.service->config(ClientKind::producer);
  config.set("acks", settings_.acks);
  config.set("compression.type", settings_.compression);
  config.set("delivery.report.only.error", "false");

  // A batch of flowfiles ends with a flush, so no message waits this long when there is little to send.
  config.set_default("linger.ms", "250");
  config.set_default("sticky.partitioning.linger.ms", "2");

  // Sizes are checked before librdkafka sees a message. Its own count of the buffer would leave out keys and headers.
  config.set("message.max.bytes", std::to_string(2 * settings_.max_size.bytes + kibibytes(64).bytes));
  limits_.buffer_bytes = 1024 * number_or(config, "queue.buffering.max.kbytes", default_buffer.bytes / 1024);
  config.set("queue.buffering.max.kbytes", "2147483647");
  config.set("queue.buffering.max.messages", "10000000");
  limits_.record_batch_bytes = options_.record_batch_bytes.value_or(
      std::min(number_or(config, "batch.size", default_record_batch_bytes), settings_.max_size.bytes));
  config.set("batch.size", std::to_string(limits_.record_batch_bytes));

  if (settings_.acks != "all") config.set("enable.idempotence", "false");
  if (!is_transactional()) {
    // Without sequence numbers, a request that is tried again would be overtaken by the next.
    if (config.get("enable.idempotence") == "false") config.set_default("max.in.flight.requests.per.connection", "1");
    return config;
  }

  config.set("acks", "all");  // the settings may have changed since the transaction that this is to fence
  config.set("enable.idempotence", "true");
  config.set("transactional.id", options_.transactional_id);
  const std::uint64_t timeout = number_or(config, "transaction.timeout.ms",
                                          options_.has_long_transactions ? long_transaction_ms : usual_transaction_ms);
  limits_.transaction_timeout = std::chrono::milliseconds(timeout);
  config.set("transaction.timeout.ms", std::to_string(timeout));
  // librdkafka makes no producer whose messages may outlast its transactions.
  if (number_or(config, "message.timeout.ms", 0) > timeout) config.set("message.timeout.ms", std::to_string(timeout));
  return config;
}

}  // namespace sluice::kafka_module::publishing
