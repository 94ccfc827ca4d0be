#include <algorithm>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/kafka/consume/fetcher.hpp>

namespace sluice::kafka_module {
namespace {

/// From release 2.2 on, librdkafka has a setting for how soon it looks again at a buffer that was full.
bool has_queue_backoff() { return rd_kafka_version() >= 0x02020000; }

constexpr std::size_t wakes_per_buffer = 4;

std::size_t number_of(const ClientConfig& config, std::string_view name) {
  return std::stoull(config.get(name).value_or("0"), nullptr, 0);
}

}  // namespace

const ClientConfig& Fetcher::configure(ClientConfig& config) {
  config.set("auto.offset.reset", "error");
  config.set("enable.partition.eof", "true");
  // The service has set the buffer's limit in bytes. The buffer can exceed both limits by one answer from each broker,
  // in which a message takes 300 bytes more.
  config.set_default("queued.min.messages", "20000");
  const std::size_t fetch_bytes = std::max<std::size_t>(mebibytes(1).bytes, number_of(config, "message.max.bytes"));
  config.set_default("fetch.max.bytes", std::to_string(fetch_bytes));
  config.set_default("fetch.error.backoff.ms", "100");
  if (has_queue_backoff()) config.set_default("fetch.queue.backoff.ms", "5");
  return config;
}

Fetcher::Fetcher(ClientConfig config, Wakeup& on_input)
    : client_(configure(config)),
      queue_(rd_kafka_queue_new(client_.get())),
      user_(config.get("sasl.username").value_or("")),
      password_(config.get("sasl.password").value_or("")),
      bytes_between_wakes_(kibibytes(number_of(config, "queued.max.messages.kbytes")).bytes / wakes_per_buffer),
      count_between_wakes_(number_of(config, "queued.min.messages") / wakes_per_buffer) {
  const auto notify = [](rd_kafka_t* /*client*/, void* wakeup) { static_cast<Wakeup*>(wakeup)->notify(); };
  rd_kafka_queue_cb_event_enable(queue_.get(), notify, &on_input);
}

Fetcher::~Fetcher() {
  rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
  while (!started_.empty()) stop(TopicPartition(*started_.begin()));
}

rd_kafka_topic_t* Fetcher::open(const std::string& topic) {
  TopicHandle& handle = topics_[topic];
  if (!handle) handle.reset(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr));
  if (!handle) throw Outage("cannot read the topic '{}': {}", topic, describe(rd_kafka_last_error()));
  return handle.get();
}

void Fetcher::prepare(const TopicList& topics) {
  std::erase_if(topics_, [&](const auto& entry) {
    const auto started = started_.lower_bound({entry.first, 0});
    return !topics.partition_counts.contains(entry.first) &&
           (started == started_.end() || started->topic != entry.first);
  });
  for (const auto& [topic, count] : topics.partition_counts) open(topic);
}

void Fetcher::start(const TopicPartition& partition, std::int64_t offset) {
  stop(partition);
  if (rd_kafka_consume_start_queue(open(partition.topic), partition.partition, offset, queue_.get()) != 0)
    throw Outage("cannot read {}: {}", partition.text(), describe(rd_kafka_last_error()));
  started_.insert(partition);
}

void Fetcher::stop(const TopicPartition& partition) {
  if (started_.erase(partition) == 0) return;
  rd_kafka_consume_stop(topics_[partition.topic].get(), partition.partition);
  has_dropped_messages_ = true;
}

// One message at a time, since rd_kafka_consume_batch_queue() of release 2.0 can lose some when a partition restarts.
MessageHandle Fetcher::next() {
  MessageHandle message(rd_kafka_consume_queue(queue_.get(), 0));
  if (!message) {
    rd_kafka_poll(client_.get(), 0);
    if (std::exchange(has_dropped_messages_, false)) wake_broker_threads();
    return nullptr;
  }
  bytes_since_wake_ += message->len;
  if (++count_since_wake_ >= count_between_wakes_ || bytes_since_wake_ >= bytes_between_wakes_) wake_broker_threads();
  return message;
}

/// Before release 2.2, a broker's thread that finds the buffer full sleeps for up to a second, however soon there is
/// room. Setting the credentials, to what they are, is the one call that wakes it without a request or a lost fetch.
void Fetcher::wake_broker_threads() {
  bytes_since_wake_ = count_since_wake_ = 0;
  if (has_queue_backoff()) return;
  client_.check("resume fetching",
                ErrorHandle(rd_kafka_sasl_set_credentials(client_.get(), user_.c_str(), password_.c_str())));
}

}  // namespace sluice::kafka_module
