#include <algorithm>
#include <optional>
#include <utility>

#include <sluice/flows/modules/sockets/listen/message_listener.hpp>
#include <sluice/flows/modules/sockets/listen/message_writer.hpp>
#include <sluice/flows/modules/sockets/listen/receiver.hpp>
#include <sluice/flows/modules/sockets/listen/waker.hpp>

namespace sluice::sockets_module {
namespace {

using std::chrono::milliseconds;

/// What one poll may receive. It is all in memory until the next.
constexpr std::size_t max_poll_bytes = mebibytes(8).bytes;
/// The most flowfiles in one call of drain(), where the room in the queues does not count.
constexpr std::size_t max_drained_at_once = 5000;

/// A poll that has found input waits this long for more, so that a steady stream makes few, large transactions.
constexpr Duration linger = milliseconds(1);
constexpr Duration longest_linger = milliseconds(10);
/// The same when it joins messages, as in NiFi.
constexpr Duration batching_linger = milliseconds(20);

constexpr Duration shortest_wait_for_room = milliseconds(1);
constexpr Duration longest_wait_for_room = milliseconds(250);

}  // namespace

struct MessageListener::State {
  EngineCallbacks engine;
  BlockQueue blocks;
  std::optional<FlowFile> flowfile;  ///< all that one poll creates are siblings
  Duration wait_for_room = shortest_wait_for_room;
  /// A failed call is undone whole. After one this starts at 1 and doubles, to save as much as fits on the disk.
  std::size_t drained_at_once = max_drained_at_once;
  std::unique_ptr<Receiver> receiver;
  std::optional<Waker> waker;
};

MessageListener::MessageListener(ListenerOptions options)
    : options_(std::move(options)), state_(std::make_unique<State>()) {}

MessageListener::~MessageListener() = default;

void MessageListener::check(Environment& /*environment*/) const {
  if (options_.tls) net::server_context(options_.tls->load(), options_.client_certificate);
}

void MessageListener::open(EngineCallbacks engine) { state_->engine = std::move(engine); }

void MessageListener::start(Step& /*step*/) {
  if (state_->engine.wake) state_->engine.wake();
}

void MessageListener::stop() {
  state_->waker.reset();
  state_->receiver.reset();
}

void MessageListener::listen(Step& step) {
  std::unique_ptr<Receiver> receiver = options_.protocol == Protocol::tcp
                                           ? listen_on_tcp(options_, state_->engine.new_writer, step)
                                           : listen_on_udp(options_, step);
  state_->waker.emplace(receiver->descriptor(), state_->engine.wake);
  const net::HostPort address = receiver->address();
  state_->receiver = std::move(receiver);
  port_ = address.port;
  port_text_ = std::to_string(address.port);
  step.log(LogLevel::info, fmt::format("listening on {} port {} ({}{})", address.host, address.port,
                                       scheme_of(options_.protocol), options_.tls ? ", with TLS" : ""));
}

bool MessageListener::take_input(Step& step, bool is_draining) {
  BlockQueue& blocks = state_->blocks;
  Receiver& receiver = *state_->receiver;
  blocks.release_taken();
  step.on_abort([&state = *state_] {
    state.blocks.rewind();
    state.flowfile.reset();
    state.drained_at_once = 1;
  });

  std::size_t delivered = 0;
  std::string named_host;
  MessageWriter writer(options_, step, [&](const Peer& peer, std::span<const ReceivedMessage> messages) {
    if (peer.address.host != named_host) {
      named_host = peer.address.host;
      step.set_transit_uri(
          fmt::format("{}://{}", scheme_of(options_.protocol), net::HostPort{named_host, port_}.text()));
    }
    deliver(peer, messages, step);
    delivered += messages.size();
  });

  const bool joins = options_.batch_size > 1;
  const std::size_t most_drained = state_->drained_at_once;
  const Clock::time_point began = Clock::now();
  bool may_linger = false;
  bool has_more = true;
  while (has_more) {
    const std::size_t room = is_draining ? most_drained - std::min(delivered, most_drained) : step.room();
    if (room == 0) break;
    if (blocks.has_waiting()) {
      writer.write(blocks.take(room * options_.batch_size));
      may_linger = true;
    } else if (blocks.memory_bytes() >= max_poll_bytes || step.is_overdue()) {
      break;
    } else if (receiver.receive(blocks.last())) {
      continue;
    } else if (is_draining) {
      has_more = !receiver.is_closed();
      if (has_more) net::await_one(receiver.descriptor(), POLLIN, longest_linger);
    } else if (std::exchange(may_linger, false) && (joins || Clock::now() < began + longest_linger)) {
      net::await_one(receiver.descriptor(), POLLIN, joins ? batching_linger : linger);
    } else {
      has_more = false;
    }
  }
  writer.finish();
  state_->flowfile.reset();
  state_->drained_at_once = std::min(2 * most_drained, max_drained_at_once);
  return has_more;
}

Source::Next MessageListener::poll(Step& step) {
  if (!state_->receiver) listen(step);
  State& state = *state_;
  const bool has_room = state.engine.is_open();
  const bool has_more = has_room && take_input(step, false);
  const std::optional<Duration> next_report = state.receiver->report(step);

  if (!has_room) {
    state.waker->wake_after(state.wait_for_room);
    state.wait_for_room = std::min(2 * state.wait_for_room, longest_wait_for_room);
    return {Next::When::woken};
  }
  state.wait_for_room = shortest_wait_for_room;
  if (has_more && options_.protocol == Protocol::tcp) return {Next::When::continuing};
  if (has_more) {
    // This poll comes with or without room, so that dropped datagrams are logged under back pressure too.
    state.engine.wake();
  } else {
    state.waker->wake_on_input();
    if (next_report) state.waker->wake_after(*next_report);
  }
  return {Next::When::woken};
}

bool MessageListener::drain(Step& step) {
  if (!state_->receiver) return false;
  state_->receiver->close();
  const bool has_more = take_input(step, true);
  state_->receiver->report(step);
  return has_more;
}

FlowFile& MessageListener::create(const ReceivedMessage& message, Step& step) {
  std::optional<FlowFile>& flowfile = state_->flowfile;
  if (flowfile) {
    flowfile->move_to(step.create().row());
  } else {
    flowfile = step.create();
  }
  flowfile->set_content(message.content);
  return *flowfile;
}

std::string MessageListener::flaw_of(const ReceivedMessage& message, const Peer& peer) const {
  const std::string place =
      options_.protocol == Protocol::udp
          ? fmt::format("a datagram from {}", peer.address.text())
          : fmt::format("the message at byte {} of the connection from {}", message.position, peer.address.text());
  if (message.ending == Ending::cut_off) return fmt::format("{} is incomplete: the connection ended within it", place);
  return fmt::format("{} is longer than the {} of {}; raise that to accept such messages", place,
                     listener_property::message_size, to_text(ByteSize{options_.framing.max_message_bytes}));
}

}  // namespace sluice::sockets_module
