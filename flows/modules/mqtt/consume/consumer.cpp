#include <algorithm>
#include <chrono>
#include <utility>

#include <sluice/flows/modules/mqtt/consume/consumer.hpp>
#include <sluice/flows/modules/mqtt/consume/session_state.hpp>

namespace sluice::mqtt_module {
namespace {

using When = Source::Next::When;

/// A commit costs about the same for one message as for a full window, so a poll waits this long for each further one
/// that is likely to come.
constexpr Duration wait_within_batch = std::chrono::milliseconds(1);
constexpr Duration longest_gathering = std::chrono::milliseconds(10);

/// How long a poll waits for its first message. A run that takes the backlog ends after such a silence.
constexpr Duration idle_wait = std::chrono::milliseconds(500);

constexpr ByteSize max_batch_size = mebibytes(8);

}  // namespace

Consumer::Consumer(Setup& setup)
    : window_(static_cast<std::size_t>(std::min<std::int64_t>(setup.integer(property::window), UINT16_MAX))),
      subscription_(setup, static_cast<std::uint16_t>(window_)),
      output_(make_message_output(setup, subscription_.brokers().text())) {}

void Consumer::disconnect() {
  connection_.reset();
  probe_.reset();
  unsent_answers_ = expected_answers_ = 0;
  awaits_commit_ = was_undone_ = false;
}

Source::Next Consumer::poll(Step& step) {
  if (was_undone_) disconnect();
  const bool follows_commit = std::exchange(awaits_commit_, false);

  step.on_abort([this] { was_undone_ = true; });
  if (!connection_) {
    awaits_commit_ = subscription_.prepare(step);
    if (awaits_commit_) return {When::committed};
    connection_ = subscription_.connect(step);
  }
  // This call comes even if the queues are full, so it must take nothing. It connects, since its success ends an
  // outage.
  if (follows_commit) return {When::continuing};

  if (!probe_ && (step.single_pass() || step.is_paced())) {
    probe_.emplace().begin_round(*connection_, {}, step.stop_token());
  }

  Taken taken = probe_ && probe_->has_caught_up() ? Taken() : take_batch(step);
  if (!taken.is_empty()) answer_after_commit(taken, step);
  // While a full batch is committed, the other half of the window can be read.
  const bool reads_ahead = taken.is_full && unsent_answers_ < window_;
  awaits_commit_ = probe_ ? !taken.is_empty() : unsent_answers_ > 0 && !reads_ahead;
  if (awaits_commit_) return {When::committed};
  if (!taken.is_empty()) return {When::continuing};
  probe_.reset();
  return {When::drained};
}

Consumer::Taken Consumer::take_batch(Step& step) {
  step.set_transit_uri(fmt::format("{}/{}", connection_->uri(), subscription_.filter()));
  const std::size_t max_messages = output_->begin(step);
  const std::size_t max_answers = std::max<std::size_t>(std::min(window_ / 2, window_ - unsent_answers_), 1);
  const std::uint64_t max_bytes = std::min(step.room_bytes(), max_batch_size.bytes);

  Taken taken;
  while (!taken.is_full) {
    const std::optional<Packet> packet = taken.is_empty() ? first_packet(taken, step) : further_packet(taken);
    if (!packet) break;
    take(*packet, taken, step);
    taken.is_full = !taken.is_empty() &&
                    (taken.messages >= max_messages || taken.answers >= max_answers || taken.bytes >= max_bytes);
  }
  output_->finish(step);
  return taken;
}

bool Consumer::is_answer_owed() const {
  return subscription_.awaits_answer() || (probe_ && !probe_->is_answered(*connection_));
}

/// Keep-alives are answered meanwhile, so each limit counts from the start of the poll.
std::optional<Packet> Consumer::first_packet(Taken& taken, Step& step) {
  const Duration waited = Connection::Clock::now() - taken.began;
  std::optional<Packet> packet;
  if (is_answer_owed()) {
    if (waited > connection_->time_limit()) connection_->fail("answers pings, but not the subscription");
    packet = connection_->await(step.stop_token());
  } else {
    packet = connection_->receive(unsent_answers_ > 0 ? Duration{} : idle_wait - waited, step.stop_token());
  }
  taken.gathers_until = Connection::Clock::now() + longest_gathering;
  return packet;
}

std::optional<Packet> Consumer::further_packet(const Taken& taken) {
  try {
    if (const std::optional<Packet> packet = connection_->take_packet()) return packet;
    const bool is_likely = is_answer_owed() || taken.answers < expected_answers_ || taken.answers == 0;
    const bool waits = is_likely && Connection::Clock::now() < taken.gathers_until;
    return connection_->receive(waits ? wait_within_batch : Duration{}, {});
  } catch (const Outage&) {
    // What is taken is committed first, since the broker may not send it again. The next poll throws the same.
    return std::nullopt;
  }
}

void Consumer::take(const Packet& packet, Taken& taken, Step& step) {
  const auto answer = [&](PacketType type, std::uint16_t id) {
    write_acknowledgement(type, id, taken.answer_packets);
    ++taken.answers;
  };
  if (packet.type == PacketType::publish) {
    const Message message = read_publish(connection_->version(), packet);
    const std::uint8_t qos = message.envelope.qos;
    if (probe_) probe_->note_message(*connection_);
    if (qos > 0) answer(qos == 1 ? PacketType::puback : PacketType::pubrec, message.id);
    if (qos == 2) {
      SessionState state(step);
      if (state.is_repeat(message)) return;
      state.add_unreleased(message);
    }
    ++taken.messages;
    taken.bytes += message.envelope.topic.size() + message.payload_bytes;
    output_->add(message, *connection_, step);
  } else if (packet.type == PacketType::pubrel) {
    const std::uint16_t id = read_acknowledgement(packet).id;
    SessionState(step).release(id);
    answer(PacketType::pubcomp, id);
  } else if (packet.type == PacketType::suback || packet.type == PacketType::unsuback) {
    subscription_.note_answer(*connection_, packet, step);
  } else if (packet.type != PacketType::pingresp) {
    connection_->fail(
        fmt::format("sent a packet of type {}, which a subscriber does not expect", static_cast<int>(packet.type)));
  }
}

void Consumer::answer_after_commit(Taken& taken, Step& step) {
  if (taken.answers == 0 && !probe_) return;
  unsent_answers_ += taken.answers;
  step.after_commit([this, connection = std::weak_ptr(connection_), count = taken.answers,
                     packets = std::move(taken.answer_packets), stop = step.stop_token()] {
    if (connection.expired()) return;
    unsent_answers_ -= count;
    expected_answers_ = count;
    try {
      probe_ ? probe_->begin_round(*connection_, packets, stop) : connection_->send(packets, stop);
    } catch (const Exception&) {
      return;  // The next poll reports it, and the broker sends those messages again.
    }
  });
}

}  // namespace sluice::mqtt_module
