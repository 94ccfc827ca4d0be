#include <algorithm>
#include <chrono>
#include <utility>

#include <sluice/flows/modules/kafka/publish/batch_writer.hpp>
#include <sluice/flows/modules/kafka/publish/transaction_outcome.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

/// Readers see nothing of a batch until it ends.
constexpr Duration longest_filling = std::chrono::seconds(1);

/// Topics and reasons for failure, which the receipt holds.
constexpr std::size_t max_texts_in_batch = 1000;

constexpr ByteSize max_held_back = mebibytes(1);

/// A larger flowfile gets a long transaction at once, without first running out of time in a usual one.
constexpr ByteSize largest_in_usual_transaction = mebibytes(256);

constexpr std::size_t messages_between_clock_reads = 16;

/// The least that a message adds to a record batch, besides its bytes.
constexpr std::uint64_t record_overhead = 7;

}  // namespace

BatchWriter::BatchWriter(const PublishSettings& settings, DeliveryMemory& delivered, std::string_view task_id,
                         Relationship success)
    : settings_(settings),
      delivered_(delivered),
      success_(success),
      messages_(settings),
      topics_(settings.service->settings().metadata_wait) {
  if (settings.is_transactional) {
    options_.transactional_id = settings.transactional_id_prefix + std::string(task_id);
  } else {
    options_.on_delivered = [this](std::uint32_t index) { --deliveries_.at(index).unanswered; };
  }
}

void BatchWriter::connect(Step& step) {
  disconnect();
  producer_ = std::make_unique<Producer>(settings_, options_, step);
}

void BatchWriter::disconnect() {
  topics_.forget_client();
  producer_.reset();
  must_reconnect_ = false;
}

template <class Work>
void BatchWriter::using_producer(Work work) {
  try {
    work();
  } catch (const MessagesRefused& refusal) {
    learn_from(refusal);
    throw;
  } catch (const Outage&) {
    must_reconnect_ = true;
    throw;
  }
}

void BatchWriter::learn_from(const MessagesRefused& refusal) {
  const MessagesRefused::Extent& refused = refusal.extent;
  if (refusal.code() == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED && !refused.topic.empty())
    topics_.note_refused(refused.topic, refusal.what());

  // A topic limits the size of a record batch, so small messages may have been refused only for being sent together.
  const std::uint64_t limit = producer_->record_batch_bytes();
  if (!refusal.is_too_large() || refused.count < 2 || limit <= 2 * (refused.smallest_bytes + record_overhead)) return;
  options_.record_batch_bytes = std::min(limit, refused.bytes + refused.count * record_overhead) / 2;
  must_reconnect_ = true;
  throw BatchSink::WriteAgain(refusal.what());
}

void BatchWriter::begin(Step& step) {
  receipt_ = {options_.transactional_id};
  deliveries_.clear();
  topics_.begin_batch();
  if (!producer_ || must_reconnect_ || topics_.is_crowded() || producer_->client().is_broken()) connect(step);
  using_producer([&] { producer_->begin(); });
}

bool BatchWriter::accepts(const FlowFile& /*flowfile*/, Step& /*step*/) {
  const bool reads_clock = !messages_.is_whole() || receipt_.results.size() % messages_between_clock_reads == 0;
  return (!reads_clock || producer_->age() < longest_filling) &&
         receipt_.results.distinct_texts() < max_texts_in_batch && !topics_.is_crowded();
}

void BatchWriter::write(const FlowFile& flowfile, Step& step) {
  const std::uint64_t sent_before = producer_->messages_sent();
  try {
    using_producer([&] {
      const std::uint64_t count = publish(flowfile, step);
      receipt_.results.add({count, messages_.topic()});
    });
  } catch (const MessagesRefused&) {
    throw;
  } catch (const Error& error) {
    if (settings_.keeps_failed || (settings_.is_transactional && producer_->messages_sent() > sent_before)) throw;
    receipt_.results.add({std::nullopt, error.what()});
  }
}

/// Returns the number of its messages.
std::uint64_t BatchWriter::publish(const FlowFile& flowfile, Step& step) {
  if (!settings_.is_transactional) deliveries_.push_back({flowfile.uuid()});
  messages_.open(flowfile, step);
  if (!settings_.is_transactional) {
    if (const std::optional<std::uint64_t> count = delivered_.take(flowfile.uuid())) return *count;
  }
  if (messages_.is_whole()) {
    send(*messages_.next(), step);
    return 1;
  }
  if (settings_.is_transactional && flowfile.size() > largest_in_usual_transaction.bytes &&
      !options_.has_long_transactions) {
    ask_for_long_transaction();
  }

  held_.clear();
  held_bytes_.clear();
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  while (const Message* message = messages_.next()) {
    ++count;
    bytes += sizeof(Message) + message->size();
    if (bytes <= max_held_back.bytes) {
      hold_back(*message, step);
      continue;
    }
    send_held(step);
    send(*message, step);
    if (step.stop_token().stop_requested()) throw Stopped();
    if (settings_.is_transactional) check_time_left();
  }
  send_held(step);
  return count;
}

void BatchWriter::hold_back(const Message& message, Step& step) {
  topics_.find(message.topic, producer_->client(), step.stop_token());
  const auto keep = [&](const std::optional<std::string_view>& bytes) {
    return bytes ? std::optional(held_bytes_.keep(*bytes)) : std::nullopt;
  };
  const std::span<Header> headers = held_bytes_.make<Header>(message.headers.size());
  std::ranges::transform(message.headers, headers.begin(), [&](const Header& header) {
    return Header{held_bytes_.keep(header.name), keep(header.value)};
  });
  held_.push_back(
      {held_bytes_.keep(message.topic), message.partition, keep(message.key), keep(message.value), headers});
}

void BatchWriter::send_held(Step& step) {
  for (const Message& message : held_) send(message, step);
  held_.clear();
}

void BatchWriter::send(const Message& message, Step& step) {
  Topic& topic = topics_.find(message.topic, producer_->client(), step.stop_token());
  if (!settings_.is_transactional) ++deliveries_.back().unanswered;
  producer_->send(message, topic, static_cast<std::uint32_t>(receipt_.results.size()), step);
}

/// The broker would abort the transaction, and the flowfile would be sent again for ever.
void BatchWriter::check_time_left() {
  const Duration timeout = producer_->transaction_timeout();
  if (producer_->age() < timeout - timeout / 5) return;
  if (producer_->has_stalled()) throw Outage("cannot publish: the brokers were too slow for one transaction");
  if (!options_.has_long_transactions) ask_for_long_transaction();
  throw Error(
      "its messages take longer than one transaction may, which is {}; split it, or give the service a higher "
      "transaction.timeout.ms",
      to_text(timeout));
}

void BatchWriter::ask_for_long_transaction() {
  options_.has_long_transactions = true;
  throw BatchSink::WriteAgain("a flowfile needs a long transaction");
}

std::string BatchWriter::prepare(Step& step) {
  using_producer([&] {
    producer_->flush(step);
    receipt_.message = producer_->stored_message();
    if (settings_.is_transactional && producer_->messages_sent() > 0 && !receipt_.message)
      throw Outage("cannot publish: the brokers gave no message's offset, without which a crash could repeat them");
  });
  return settings_.is_transactional ? receipt_.encode() : "";
}

void BatchWriter::commit(Step& step) {
  using_producer([&] { producer_->commit(step); });
  if (std::exchange(options_.has_long_transactions, false)) must_reconnect_ = true;
}

void BatchWriter::rollback(Step& /*step*/) {
  if (producer_ && (!producer_->abort() || must_reconnect_)) disconnect();
  for (std::size_t index = 0; index < std::min(deliveries_.size(), receipt_.results.size()); ++index) {
    const std::optional<std::uint64_t> count = receipt_.results.at(index).messages;
    if (count && deliveries_[index].unanswered == 0) delivered_.remember(deliveries_[index].flowfile, *count);
  }
}

Relationship BatchWriter::route(FlowFile& flowfile, std::size_t index, Step& step) {
  const auto [count, text] = receipt_.results.at(index);
  if (!count) return step.fail(std::string(text));
  if (transit_uri_.empty() || text != routed_topic_) {
    routed_topic_ = text;
    transit_uri_ = settings_.service->transit_uri(text);
  }
  step.set_transit_uri(transit_uri_);
  flowfile.set(message_count_attribute, DecimalText(*count).view());
  return success_;
}

bool BatchWriter::has_committed(std::string_view receipt, Step& step) {
  const Receipt batch = Receipt::decode(receipt);
  if (!batch.message) return true;
  const auto end_transactions = [&] {
    fence_producer(batch.transactional_id, step);
    // One that this task left open before a restart would hide the message too.
    if (!producer_ && settings_.is_transactional) connect(step);
  };
  try {
    return was_committed(*batch.message, *settings_.service, end_transactions, step);
  } catch (const Error& error) {
    fence_producer(batch.transactional_id, step);
    step.log(LogLevel::warn, fmt::format("cannot tell whether a transaction with {} flowfiles has committed, so they "
                                         "are published again, and readers may get them twice: {}",
                                         batch.results.size(), error.what()));
    return false;
  }
}

void BatchWriter::restore(std::string_view receipt) { receipt_ = Receipt::decode(receipt); }

void BatchWriter::fence(std::string_view task_id, Step& step) {
  fence_producer(settings_.transactional_id_prefix + std::string(task_id), step);
}

/// A new producer under the same id makes the broker end the old one's transaction, and refuse it from then on.
void BatchWriter::fence_producer(const std::string& transactional_id, Step& step) {
  if (transactional_id == options_.transactional_id) return connect(step);
  const Producer successor(settings_, {.transactional_id = transactional_id}, step);
}

}  // namespace sluice::kafka_module::publishing
