#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include <sluice/flows/modules/kafka/publish/producer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::publishing {
namespace {

using namespace std::chrono_literals;

constexpr int poll_ms = 50;
constexpr int brief_flush_ms = 2;
constexpr int abort_ms = 700;
constexpr Duration connect_slice = 250ms;
constexpr std::uint64_t messages_between_polls = 128;

/// Roughly what librdkafka takes for a message, and for each of its headers, besides their bytes.
constexpr std::uint64_t message_overhead = 256;
constexpr std::uint64_t header_overhead = 64;
/// With those, a full record batch of the smallest messages takes under this many times its size.
constexpr std::uint64_t memory_per_batch_byte = 3;

constexpr auto trouble_subject = "the brokers' answer";

/// What travels with a message in the place of librdkafka's opaque pointer.
struct Tag {
  std::uint32_t origin;
  std::uint32_t memory_bytes;
};

bool is_too_large(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

/// A topic that has gone is an outage here: the next producer looks it up, and knows which flowfiles to fail.
bool is_refusal(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
         (severity_of(code) == Severity::refusal && code != RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION);
}

/// librdkafka takes a null pointer for a key or a value that is absent.
void* pointer_to(const std::optional<std::string_view>& bytes) {
  if (!bytes) return nullptr;
  return const_cast<char*>(bytes->empty() ? "" : bytes->data());
}

using HeadersHandle = std::unique_ptr<rd_kafka_headers_t, Destroyer<rd_kafka_headers_destroy>>;

HeadersHandle to_native(std::span<const Header> headers) {
  HeadersHandle native(headers.empty() ? nullptr : rd_kafka_headers_new(headers.size()));
  for (const auto& [name, value] : headers) {
    rd_kafka_header_add(native.get(), static_cast<const char*>(pointer_to(name)), std::ssize(name), pointer_to(value),
                        std::ssize(value.value_or("")));
  }
  return native;
}

}  // namespace

bool MessagesRefused::is_too_large() const { return publishing::is_too_large(code()); }

Producer::Producer(const PublishSettings& settings, Options options, Step& step)
    : settings_(settings),
      options_(std::move(options)),
      client_(configure(), {.on_delivery = [this](const rd_kafka_message_t& message) { on_delivery(message); }}) {
  // If librdkafka is asked for a transaction before a broker is connected, it tries again only after half a second.
  reach_brokers(step);
  if (is_transactional()) start_transactions(step);
}

Producer::~Producer() {
  if (is_in_transaction_) abort();
}

void Producer::reach_brokers(Step& step) {
  const auto ask = [&](Duration limit) {
    return client_.call(step.stop_token(), [limit](rd_kafka_t* kafka) {
      const rd_kafka_metadata_t* answer = nullptr;
      const rd_kafka_resp_err_t code = rd_kafka_metadata(kafka, 0, nullptr, &answer, timeout_ms(limit));
      const MetadataHandle metadata(answer);
      return code;
    });
  };
  // Until a broker is connected the wait is in slices, so that it ends early if all refuse the connection or the
  // password.
  const Duration limit = settings_.service->settings().metadata_wait;
  const Clock::time_point deadline = Clock::now() + limit;
  rd_kafka_resp_err_t code = ask(connect_slice);
  while (code == RD_KAFKA_RESP_ERR__TRANSPORT && client_.outage().empty() && Clock::now() < deadline)
    code = ask(connect_slice);
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) code = ask(limit);
  client_.check("reach the brokers", code);
}

void Producer::start_transactions(Step& step) {
  constexpr auto action = "start transactions";
  constexpr auto advice =
      "; if the cluster cannot do transactions, as with fewer brokers than its "
      "transaction.state.log.replication.factor, "
      "set Transactions Enabled to false";
  const auto has_started = [&] {
    const ErrorHandle error(rd_kafka_init_transactions(client_.get(), 2 * poll_ms));
    rd_kafka_poll(client_.get(), 0);
    if (!error || rd_kafka_error_is_retriable(error.get()) != 0) return !error;
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error.get());
    if (code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT) {
      throw Outage("cannot {}: the brokers allow none of {}; give the service a lower transaction.timeout.ms", action,
                   to_text(limits_.transaction_timeout));
    }
    throw Outage("cannot {}: {}{}", action, describe(code),
                 code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE ? advice : "");
  };
  wait_until(has_started, action, advice, step);
}

void Producer::begin() {
  batch_ = {};
  if (!is_transactional()) return;
  client_.check("begin a transaction", ErrorHandle(rd_kafka_begin_transaction(client_.get())));
  is_in_transaction_ = true;
}

void Producer::send(const Message& message, Topic& topic, std::uint32_t origin, Step& step) {
  const std::uint64_t memory_bytes = message.size() + message_overhead + header_overhead * message.headers.size();
  const auto has_room = [&] { return pending_bytes_ == 0 || pending_bytes_ + memory_bytes <= limits_.buffer_bytes; };
  if (!has_room()) {
    const auto poll_for_room = [&] {
      await_deliveries(brief_flush_ms);
      return has_room();
    };
    wait_until(poll_for_room, "publish", "", step);
  }

  std::optional<std::uint64_t> number = message.partition;
  if (!number && settings_.partitioner == Partitioner::round_robin) number = topic.next_in_turn++;
  const std::int32_t partition = number ? static_cast<std::int32_t>(*number % topic.partitions) : RD_KAFKA_PARTITION_UA;
  HeadersHandle headers = to_native(message.headers);
  const Tag tag{origin, static_cast<std::uint32_t>(memory_bytes)};
  // The macros that usually wrap these arguments are not standard C++.
  const rd_kafka_resp_err_t error =
      rd_kafka_producev(client_.get(), RD_KAFKA_VTYPE_RKT, topic.handle.get(), RD_KAFKA_VTYPE_PARTITION, partition,
                        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, pointer_to(message.key),
                        message.key.value_or("").size(), RD_KAFKA_VTYPE_VALUE, pointer_to(message.value),
                        message.value.value_or("").size(), RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_OPAQUE,
                        std::bit_cast<void*>(tag), RD_KAFKA_VTYPE_END);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    // The state is that of a transaction which an earlier message has failed.
    if (error != RD_KAFKA_RESP_ERR__STATE && batch_.error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      batch_.error = error;
      batch_.refused.topic = message.topic;
    }
    fail_batch();
  }
  std::ignore = headers.release();  // the message has them now
  pending_bytes_ += memory_bytes;

  if (batch_.sent == 0) batch_.sole_topic = message.topic;
  batch_.partitions = topic.partitions;
  if (batch_.sole_topic != message.topic) batch_.sole_topic.clear();
  if (++batch_.sent % messages_between_polls != 0) return;
  rd_kafka_poll(client_.get(), 0);
  check_deliveries();
}

void Producer::on_delivery(const rd_kafka_message_t& message) {
  const auto tag = std::bit_cast<Tag>(message._private);
  pending_bytes_ -= tag.memory_bytes;
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (options_.on_delivered) options_.on_delivered(tag.origin);
    // A message that the broker has recognized as a repeat may come back without its offset.
    if (is_transactional() && message.offset >= 0 && (pending_bytes_ == 0 || !batch_.stored))
      batch_.stored = StoredMessage::of(message);
    return;
  }
  batch_.has_lost_messages = true;
  if (message.err == RD_KAFKA_RESP_ERR__PURGE_QUEUE || message.err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT) return;
  const std::uint64_t bytes = tag.memory_bytes - message_overhead;
  MessagesRefused::Extent& refused = batch_.refused;
  if (batch_.error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    batch_.error = message.err;
    refused = {.topic = rd_kafka_topic_name(message.rkt), .smallest_bytes = bytes};
  }
  if (message.err != batch_.error) return;
  ++refused.count;
  refused.bytes += bytes;
  refused.smallest_bytes = std::min(refused.smallest_bytes, bytes);
}

void Producer::check_deliveries() {
  if (batch_.has_lost_messages) fail_batch();
  client_.rethrow();
}

void Producer::fail_batch() {
  rd_kafka_poll(client_.get(), 0);
  client_.rethrow();
  rd_kafka_resp_err_t code = batch_.error;
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR && is_transactional()) {
    // In a failed transaction, this does nothing but return the cause.
    const ErrorHandle cause(rd_kafka_begin_transaction(client_.get()));
    code = cause ? rd_kafka_error_code(cause.get()) : RD_KAFKA_RESP_ERR__STATE;
    batch_.refused.topic = batch_.sole_topic;
    // The transaction fails a moment before the messages at fault are reported.
    const Clock::time_point deadline = Clock::now() + 1s;
    while (is_too_large(code) && batch_.refused.count == 0 && Clock::now() < deadline)
      rd_kafka_poll(client_.get(), poll_ms);
  }
  const std::string& topic = batch_.refused.topic;
  const std::string message =
      fmt::format("cannot publish{}: {}{}", topic.empty() ? "" : " to the topic " + quote(topic), describe(code),
                  is_too_large(code) ? "; raise the topic's max.message.bytes" : "");
  if (!is_refusal(code)) throw Outage(message);
  throw MessagesRefused(message, code, batch_.refused);
}

/// `attempt` may block for a moment. Once no message has been answered for `Acknowledgment Wait Time`, that shows as a
/// trouble while librdkafka goes on trying, since it can do so without repeating messages.
void Producer::wait_until(const std::function<bool()>& attempt, std::string_view action, std::string_view advice,
                          Step& step) {
  const ConnectionService::Settings& limits = settings_.service->settings();
  const auto clear_trouble = [](Step* it) { it->clear_trouble(trouble_subject); };
  std::unique_ptr<Step, decltype(clear_trouble)> trouble(nullptr, clear_trouble);
  Clock::time_point answered = Clock::now();
  for (std::uint64_t pending = pending_bytes_; !attempt(); pending = pending_bytes_) {
    if (step.stop_token().stop_requested()) throw Stopped();
    check_deliveries();
    if (pending != pending_bytes_) {
      answered = Clock::now();
      trouble.reset();
    }
    const Duration waited = Clock::now() - answered;
    if (waited < limits.acknowledgment_wait) continue;
    batch_.has_stalled = true;
    if (const std::string outage = client_.outage(); !outage.empty()) throw Outage("cannot {}: {}", action, outage);
    const std::string problem = client_.last_problem();
    const std::string cause = fmt::format("cannot {}: the brokers do not answer in time{}", action,
                                          problem.empty() ? std::string(advice) : ": " + problem);
    if (waited >= limits.client_timeout) throw Outage(cause);
    if (!trouble) step.report_trouble(trouble_subject, cause, "the brokers do not answer in time");
    if (!trouble) trouble.reset(&step);
  }
}

/// Messages linger until their record batch is full, or until rd_kafka_flush() is called. But librdkafka's thread spins
/// while a message is overdue and waits for the answer to the last request, so that is called only where none is full.
void Producer::await_deliveries(int flush_ms) {
  const bool has_full_batch = !batch_.sole_topic.empty() &&
                              pending_bytes_ > memory_per_batch_byte * batch_.partitions * limits_.record_batch_bytes;
  if (!has_full_batch || rd_kafka_poll(client_.get(), poll_ms) == 0) rd_kafka_flush(client_.get(), flush_ms);
}

void Producer::flush(Step& step) {
  const auto has_all_answers = [&] {
    await_deliveries(poll_ms);
    return pending_bytes_ == 0;
  };
  wait_until(has_all_answers, "publish", "", step);
  check_deliveries();
  client_.forward_log(step);
}

void Producer::commit(Step& step) {
  if (!is_transactional()) return;
  // From here on only the receipt can tell the outcome.
  is_in_transaction_ = false;
  // A stop lets the first try end, so that readers are not left behind an open transaction. There is only one more:
  // librdkafka 2.0 takes the late result of a try for that of the next, and after several could report a false success.
  ErrorHandle error(rd_kafka_commit_transaction(client_.get(), timeout_ms(700ms)));
  if (error && rd_kafka_error_is_retriable(error.get()) != 0) {
    error = client_.call(step.stop_token(), [limit = settings_.service->settings().acknowledgment_wait](auto* kafka) {
      return ErrorHandle(rd_kafka_commit_transaction(kafka, timeout_ms(limit)));
    });
  }
  if (!error) return;
  const std::string outage = client_.outage();
  throw Outage("cannot commit the transaction: {}", outage.empty() ? rd_kafka_error_string(error.get()) : outage);
}

bool Producer::abort() {
  const bool was_open = std::exchange(is_in_transaction_, false);
  if (client_.is_broken() || !client_.outage().empty()) return false;
  if (!is_transactional()) return rd_kafka_flush(client_.get(), abort_ms) == RD_KAFKA_RESP_ERR_NO_ERROR;
  return was_open && !ErrorHandle(rd_kafka_abort_transaction(client_.get(), abort_ms));
}

}  // namespace sluice::kafka_module::publishing
