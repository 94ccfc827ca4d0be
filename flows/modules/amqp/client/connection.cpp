#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstring>

#include <sluice/flows/modules/amqp/client/connection.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr std::chrono::seconds heartbeat(10);

/// RabbitMQ sends two heartbeats in each period, and other brokers one.
constexpr Duration longest_silence = std::chrono::seconds(15);

/// For a broker whose heartbeats go on.
constexpr Duration longest_wait_for_frame = std::chrono::seconds(60);

constexpr Duration heartbeat_interval = Duration(heartbeat) / 3;

/// A wait holds the mutex, so no heartbeat goes out during it.
constexpr Duration longest_wait = std::chrono::milliseconds(500);

constexpr std::size_t read_size = kibibytes(256).bytes;
constexpr std::size_t read_ahead_size = mebibytes(4).bytes;

constexpr std::string_view protocol_header("AMQP\0\0\x09\x01", 8);

amqp_table_entry_t capability(std::string_view name) {
  return {bytes_of(name), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}};
}

template <std::size_t size>
amqp_table_t table_of(std::array<amqp_table_entry_t, size>& entries) {
  return {static_cast<int>(size), entries.data()};
}

}  // namespace

void sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

std::unique_ptr<Connection> Connection::open(const BrokerSettings& settings, std::string_view name, Network& network,
                                             const std::stop_token& stop) {
  std::string failures;
  try {
    const auto tls = settings.tls ? net::client_context(settings.tls->load()) : nullptr;
    for (const net::HostPort& broker : settings.brokers) {
      try {
        auto connection = std::make_unique<Connection>(
            net::ClientOptions{.address = broker, .tls = tls, .awaits_verdict = false}, network, stop);
        connection->sign_in(settings, name, stop);
        connection->open_channel(stop);
        return connection;
      } catch (const Outage& outage) {
        failures.append(failures.empty() ? "" : "; ").append(outage.what());
      }
    }
  } catch (const Error& error) {
    failures = error.what();  // no flowfile is to blame for the settings
  }
  throw Outage(failures);
}

Connection::Connection(const net::ClientOptions& options, Network& network, const std::stop_token& stop)
    : address_(options.address.text()),
      uri_((options.tls ? "amqps://" : "amqp://") + address_),
      socket_(options, network, stop) {}

Connection::~Connection() { close({}); }

void Connection::sign_in(const BrokerSettings& settings, std::string_view name, const std::stop_token& stop) {
  last_read_ = Clock::now();
  send_frames(protocol_header);
  const std::string_view mechanism = settings.signs_in_by_certificate ? "EXTERNAL" : "PLAIN";
  const std::string_view offered =
      text_of(fields<amqp_connection_start_t>(receive_reply(AMQP_CONNECTION_START_METHOD, stop)).mechanisms);
  if (fmt::format(" {} ", offered).find(fmt::format(" {} ", mechanism)) == std::string::npos) {
    fail(fmt::format("it does not offer the SASL mechanism {}, but only {}", mechanism, quote(offered)));
  }

  std::array capabilities{capability("authentication_failure_close"), capability("basic.nack"),
                          capability("connection.blocked"), capability("consumer_cancel_notify"),
                          capability("publisher_confirms")};
  std::array client{
      text_entry("product", "Sluice"), text_entry("connection_name", name),
      amqp_table_entry_t{bytes_of("capabilities"), {AMQP_FIELD_KIND_TABLE, {.table = table_of(capabilities)}}}};
  const std::string response = settings.signs_in_by_certificate ? "" : '\0' + settings.user + '\0' + settings.password;
  const amqp_connection_start_ok_t login{table_of(client), bytes_of(mechanism), bytes_of(response), bytes_of("en_US")};
  const std::size_t their_frame_max = fields<amqp_connection_tune_t>(call(AMQP_CONNECTION_START_OK_METHOD, &login,
                                                                          AMQP_CONNECTION_TUNE_METHOD, stop, 0))
                                          .frame_max;
  if (their_frame_max != 0) frame_max_ = std::clamp<std::size_t>(their_frame_max, AMQP_FRAME_MIN_SIZE, frame_max_);

  const amqp_connection_tune_ok_t tuning{work_channel, static_cast<std::uint32_t>(frame_max_), heartbeat.count()};
  send(AMQP_CONNECTION_TUNE_OK_METHOD, &tuning, 0);
  heartbeat_due_ = Clock::now() + heartbeat_interval;
  heartbeats_ = std::jthread([this](const std::stop_token& end) {
    for (sleep_for(heartbeat_interval, end); !end.stop_requested(); sleep_for(heartbeat_interval, end)) {
      const std::scoped_lock lock(mutex_);
      queue_heartbeat_if_due();
      flush();
    }
  });

  const amqp_connection_open_t request{bytes_of(settings.virtual_host), bytes_of(""), 0};
  call(AMQP_CONNECTION_OPEN_METHOD, &request, AMQP_CONNECTION_OPEN_OK_METHOD, stop, 0);
  if (settings.virtual_host != "/") uri_ += '/' + settings.virtual_host;
}

void Connection::open_channel(const std::stop_token& stop) {
  const amqp_channel_open_t request{bytes_of("")};
  call(AMQP_CHANNEL_OPEN_METHOD, &request, AMQP_CHANNEL_OPEN_OK_METHOD, stop);
}

void Connection::fail(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  failure_ = reason;
  throw Outage("the broker at {}: {}", address_, failure_);
}

/// The caller holds the mutex.
void Connection::flush() {
  try {
    while (failure_.empty() && written_ < output_.size()) {
      const std::size_t size = socket_.stream().write(output_.view().substr(written_));
      if (size == 0) return;
      written_ += size;
    }
  } catch (const Outage& outage) {
    failure_ = outage.what();
  }
  output_.clear();
  written_ = 0;
}

/// The caller holds the mutex.
void Connection::queue_heartbeat_if_due() {
  if (!output_.empty() || Clock::now() < heartbeat_due_) return;
  append_heartbeat(output_);
  heartbeat_due_ = Clock::now() + heartbeat_interval;
}

void Connection::send_frames(std::string_view frames) {
  const std::scoped_lock lock(mutex_);
  output_.append(frames);
  flush();
}

void Connection::send(amqp_method_number_t method, const void* fields, std::uint16_t channel) {
  const std::scoped_lock lock(mutex_);
  append_method(output_, channel, method, fields);
  flush();
}

bool Connection::is_flushed() {
  const std::scoped_lock lock(mutex_);
  flush();
  return output_.empty();
}

/// Adds up to `most` bytes to the input. Returns whether there were any.
bool Connection::read(std::size_t most) {
  const std::size_t kept = input_.size() - parsed_;
  if (parsed_ > 0) std::memmove(input_.data(), input_.data() + parsed_, kept);
  parsed_ = 0;
  input_.truncate(kept);
  char* room = input_.extend(most);
  std::size_t filled = 0;

  const std::scoped_lock lock(mutex_);
  net::Stream& stream = socket_.stream();
  try {
    for (std::size_t size = 1; size > 0 && filled < most; filled += size)
      size = stream.read({room + filled, most - filled});
    if (stream.has_ended()) throw Outage("it has closed the connection");
  } catch (const Outage& outage) {
    if (failure_.empty()) failure_ = outage.what();
  }
  input_.truncate(kept + filled);
  if (filled > 0) last_read_ = Clock::now();
  if (failure_.empty() && Clock::now() - last_read_ > longest_silence) {
    failure_ = "it has been silent for " + to_text(longest_silence);
  }
  return filled > 0;
}

std::optional<Frame> Connection::next_buffered() {
  try {
    const std::optional<Frame> frame = Frame::parse(input_.view().substr(parsed_));
    if (frame) parsed_ += frame->size();
    return frame;
  } catch (const Error& error) {
    fail(error.what());
  }
}

bool Connection::handle_notice(const Frame& frame) {
  switch (frame.method()) {
    case AMQP_CONNECTION_CLOSE_METHOD: {
      const amqp_connection_close_ok_t answer{};
      send(AMQP_CONNECTION_CLOSE_OK_METHOD, &answer, 0);
      fail(fmt::format("it has closed the connection: {}", text_of(fields<amqp_connection_close_t>(frame).reply_text)));
    }
    case AMQP_CONNECTION_BLOCKED_METHOD:
      blocked_for_ = text_of(fields<amqp_connection_blocked_t>(frame).reason);
      return true;
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
      blocked_for_.reset();
      return true;
    default:
      return frame.type == AMQP_FRAME_HEARTBEAT;
  }
}

std::optional<Frame> Connection::next() {
  while (true) {
    if (const std::optional<Frame> frame = next_buffered()) {
      if (!handle_notice(*frame)) return frame;
    } else if (!read(read_size)) {
      break;
    }
  }
  std::unique_lock lock(mutex_);
  if (failure_.empty()) return std::nullopt;
  const std::string reason = failure_;
  lock.unlock();
  fail(reason);
}

void Connection::await(Duration longest, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  // The mutex is not fair, so a series of waits may keep the other thread out.
  queue_heartbeat_if_due();
  if (!output_.empty()) {
    flush();
    if (output_.empty()) return;
  }
  socket_.await(std::min(longest, longest_wait), stop);
}

Frame Connection::receive(const std::stop_token& stop) {
  if (const std::optional<Frame> frame = next()) return *frame;
  for (const auto deadline = Clock::now() + longest_wait_for_frame; Clock::now() < deadline;) {
    await(longest_wait, stop);
    if (const std::optional<Frame> frame = next()) return *frame;
  }
  fail("it has not answered within " + to_text(longest_wait_for_frame));
}

Frame Connection::receive_reply(amqp_method_number_t reply, const std::stop_token& stop) {
  const Frame frame = receive(stop);
  if (frame.method() == reply) return frame;
  if (frame.method() != AMQP_CHANNEL_CLOSE_METHOD) fail(fmt::format("it did not send {}", amqp_method_name(reply)));
  throw Outage("the broker at {} refuses: {}", address_, text_of(fields<amqp_channel_close_t>(frame).reply_text));
}

Frame Connection::call(amqp_method_number_t method, const void* fields, amqp_method_number_t reply,
                       const std::stop_token& stop, std::uint16_t channel) {
  send(method, fields, channel);
  return receive_reply(reply, stop);
}

void Connection::read_ahead() {
  if (const std::size_t held = input_.size() - parsed_; held < read_ahead_size) read(read_ahead_size - held);
}

bool Connection::holds_stale_messages() {
  read_ahead();
  bool holds_messages = false;
  try {
    std::string_view rest = input_.view().substr(parsed_);
    while (const std::optional<Frame> frame = Frame::parse(rest)) {
      const amqp_method_number_t method = frame->method();
      if (method == AMQP_CHANNEL_CLOSE_METHOD || method == AMQP_CONNECTION_CLOSE_METHOD) return holds_messages;
      holds_messages = holds_messages || method == AMQP_BASIC_DELIVER_METHOD;
      rest.remove_prefix(frame->size());
    }
  } catch (const Error&) {
    return false;  // next() reports it
  }
  const std::scoped_lock lock(mutex_);
  return holds_messages && !failure_.empty();
}

// A socket that is closed with unread input is reset, and the broker may then lose the last acknowledgements.
void Connection::close(Duration longest) {
  if (!heartbeats_.joinable() || std::exchange(is_closed_, true)) return;
  heartbeats_.request_stop();
  try {
    const amqp_connection_close_t request{AMQP_REPLY_SUCCESS, bytes_of(""), 0, 0};
    send(AMQP_CONNECTION_CLOSE_METHOD, &request, 0);
    for (const auto deadline = Clock::now() + longest; Clock::now() < deadline;) {
      const std::optional<Frame> frame = next();
      if (frame && frame->method() == AMQP_CONNECTION_CLOSE_OK_METHOD) break;
      if (!frame) await(deadline - Clock::now(), {});
    }
  } catch (const Exception&) {
    return;
  }
}

amqp_queue_declare_t depth_request(std::string_view queue) { return {.queue = bytes_of(queue), .passive = 1}; }

std::uint32_t depth_of(std::string_view queue, Connection& connection, const std::stop_token& stop) {
  const amqp_queue_declare_t request = depth_request(queue);
  const Frame reply = connection.call(AMQP_QUEUE_DECLARE_METHOD, &request, AMQP_QUEUE_DECLARE_OK_METHOD, stop);
  return connection.fields<amqp_queue_declare_ok_t>(reply).message_count;
}

}  // namespace sluice::amqp_module
