#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <random>
#include <system_error>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/scribe.hpp>
#include <caf/send.hpp>
#include <sys/socket.h>

#include <sluice/actors/cluster/wire/channel.hpp>
#include <sluice/actors/cluster/wire/links.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {

struct Channel::Shared {
  void fail(const std::string& reason) {
    if (!is_over.exchange(true)) events.on_fault(reason);
  }

  Events events;
  std::atomic<bool> is_over = false;
  std::atomic<std::size_t> bytes_in_mailbox = 0;
  std::atomic<std::size_t> bytes_in_buffer = 0;

  std::mutex mutex;
  caf::actor remote;
};

namespace {

namespace basp = caf::io::basp;

/// BASP registers a published actor under a port. Nothing listens on it.
constexpr std::uint16_t port_label = 1;

/// More than BASP puts around a message, and about what CAF needs to hold one.
constexpr std::size_t overhead_bytes = 256;

constexpr std::size_t largest_handshake_bytes = 4096;

template <class Actor>
void report_failures(Actor& actor, const std::shared_ptr<Channel::Shared>& shared) {
  actor.set_default_handler(caf::drop);
  actor.set_error_handler([&actor, shared](caf::error& error) { shared->fail(actor.system().render(error)); });
  actor.set_exception_handler([shared](std::exception_ptr&) -> caf::error {
    shared->fail("an actor of the link threw an exception");
    return caf::sec::runtime_error;
  });
}

/// The remote actor. As a broker it runs on CAF's I/O thread: that saves each message a change of thread, and nothing
/// is read faster than it is handled.
class Endpoint final : public caf::io::broker {
 public:
  Endpoint(caf::actor_config& config, std::shared_ptr<Channel::Shared> shared)
      : caf::io::broker(config), shared_(std::move(shared)) {}

  caf::behavior make_behavior() override {
    report_failures(*this, shared_);
    return {[this](caf::connect_atom, const caf::actor& broker, caf::io::scribe_ptr& scribe) { dial(broker, scribe); },
            [this](std::string& message) { take(std::move(message)); }};
  }

 private:
  void dial(const caf::actor& broker, caf::io::scribe_ptr& scribe) {
    request(broker, caf::infinite, caf::connect_atom::value, std::move(scribe), port_label)
        .then([this](const caf::node_id&, const caf::strong_actor_ptr& published, const std::set<std::string>&) {
          const auto remote = caf::actor_cast<caf::actor>(published);
          // The first message only tells the acceptor whom to answer.
          if (remote) send(remote, std::string());
          open(remote);
        });
  }

  void take(std::string message) {
    if (!is_open_) return open(caf::actor_cast<caf::actor>(current_sender()));
    if (!shared_->is_over) shared_->events.on_message(std::move(message));
  }

  void open(const caf::actor& remote) {
    if (!remote) return shared_->fail("it named no actor to talk to");
    is_open_ = true;
    {
      const std::lock_guard lock(shared_->mutex);
      if (shared_->is_over) return;
      shared_->remote = remote;
    }
    shared_->events.on_open();
  }

  std::shared_ptr<Channel::Shared> shared_;
  bool is_open_ = false;
};

/// BASP for one connection, which lets in nothing but strings for one endpoint. CAF's own would let a peer reach any
/// actor, such as the endpoint of another peer, and would allocate whatever length a header claims.
class Broker final : public caf::io::basp_broker {
 public:
  Broker(caf::actor_config& config, std::shared_ptr<Channel::Shared> shared, caf::actor endpoint, Side side)
      : caf::io::basp_broker(config), shared_(std::move(shared)), endpoint_(std::move(endpoint)), side_(side) {}

  caf::behavior make_behavior() override {
    basp_ = caf::io::basp_broker::make_behavior();
    report_failures(*this, shared_);
    caf::binary_serializer(system(), string_prefix_)(std::vector<caf::strong_actor_ptr>(),
                                                     caf::make_message(std::string()));
    string_prefix_.pop_back();  // the length
    const caf::message_handler guards{
        [this](const caf::io::new_data_msg& data) {
          if (is_allowed(data.buf)) return pass_on();
          shared_->fail("it sent something that no node of this version sends");
          quit();
        },
        [this](caf::forward_atom, const caf::strong_actor_ptr& sender, const std::vector<caf::strong_actor_ptr>&,
               const caf::strong_actor_ptr&, caf::message_id, const caf::message& message) {
          // What comes from Channel::send() has no sender.
          const std::size_t bytes = sender ? 0 : message.get_as<std::string>(0).size() + overhead_bytes;
          shared_->bytes_in_buffer += bytes;
          shared_->bytes_in_mailbox -= bytes;
          pass_on();
        },
        [this](const caf::io::data_transferred_msg& progress) { shared_->bytes_in_buffer = progress.remaining; },
        [this](const caf::io::connection_closed_msg&) { quit(); }};
    return guards.or_else(basp_);
  }

  void on_exit() override {
    caf::anon_send_exit(std::exchange(endpoint_, {}), caf::exit_reason::user_shutdown);
    caf::io::basp_broker::on_exit();
  }

  /// CAF's own would go on to ask the peer for its server that spawns actors.
  void learned_new_node_directly(const caf::node_id&, bool) override { ack_writes(this_context->hdl, true); }

  /// An endpoint ends only with its connection, so a peer needs no other notice of that.
  void proxy_announced(const caf::node_id&, caf::actor_id) override {}

 private:
  void pass_on() { basp_(current_mailbox_element()->content()); }

  /// Headers and payloads come in turn.
  bool is_allowed(const std::vector<char>& bytes) {
    if (std::exchange(awaits_payload_, !awaits_payload_)) {
      return header_.operation != basp::message_type::direct_message ||
             std::string_view(bytes.data(), bytes.size()).starts_with({string_prefix_.data(), string_prefix_.size()});
    }
    if (caf::binary_deserializer(system(), bytes)(header_) || header_.payload_len == 0) return false;
    const bool is_short = header_.payload_len <= largest_handshake_bytes;
    // A client sends two handshakes: at once, and again to confirm its choice of this connection.
    if (handshakes_ < (side_ == Side::dialer ? 1 : 2)) {
      ++handshakes_;
      return is_short && header_.operation == (side_ == Side::dialer ? basp::message_type::server_handshake
                                                                     : basp::message_type::client_handshake);
    }
    if (header_.operation == basp::message_type::monitor_message) return is_short;
    return header_.operation == basp::message_type::direct_message && header_.flags == 0 &&
           header_.dest_actor == endpoint_.id() && header_.operation_data == caf::make_message_id().integer_value() &&
           header_.payload_len <= Links::largest_message_bytes + overhead_bytes;
  }

  std::shared_ptr<Channel::Shared> shared_;
  caf::actor endpoint_;
  Side side_;
  caf::behavior basp_;
  std::vector<char> string_prefix_;
  basp::header header_{};
  bool awaits_payload_ = false;
  int handshakes_ = 0;
};

template <class Actor, class... Arguments>
caf::actor spawn_on_io_thread(caf::actor_system& system, Arguments&&... arguments) {
  caf::actor_config config(&system.middleman().backend());
  return system.spawn_class<Actor, caf::no_spawn_options>(config, std::forward<Arguments>(arguments)...);
}

}  // namespace

std::pair<os::Descriptor, os::Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(std::generic_category().message(errno));
  }
  constexpr int buffer_bytes = 1 << 20;  // the kernel gives no more than `net.core.wmem_max`
  for (const int end : ends) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  return {os::Descriptor(ends[0]), os::Descriptor(ends[1])};
}

struct ChannelSystem::State {
  struct Config : caf::actor_system_config {
    Config() {
      load<caf::io::middleman>();
      set("scheduler.policy", caf::atom("sharing"));
      set("scheduler.max-threads", 1);
      set("scheduler.max-throughput", 64);
      // A worker would be given a copy of each payload.
      set("middleman.workers", 0);
    }
  };

  Config config;
  caf::actor_system system{config};
};

ChannelSystem::ChannelSystem() : state_(std::make_unique<State>()) {
  // CAF's own id is the machine's and the process's, which two containers can share. BASP would then take the peer for
  // itself and hang up. CAF has no setting for it, but each actor and broker that we spawn takes it from here.
  std::random_device random;
  caf::node_id::default_data::host_id_type host{};
  std::ranges::generate(host, [&] { return static_cast<std::uint8_t>(random()); });
  const_cast<caf::node_id&>(state_->system.node()) = caf::make_node_id(1, host);
}

ChannelSystem::~ChannelSystem() = default;

Channel::Channel(ChannelSystem& system, os::Descriptor socket, Side side, Events events)
    : shared_(std::make_shared<Shared>()) {
  shared_->events = std::move(events);
  caf::actor_system& actors = system.state_->system;
  const caf::actor endpoint = spawn_on_io_thread<Endpoint>(actors, shared_);
  const caf::actor broker = spawn_on_io_thread<Broker>(actors, shared_, endpoint, side);
  caf::io::scribe_ptr scribe = actors.middleman().backend().new_scribe(socket.release());
  if (side == Side::dialer) {
    caf::anon_send(endpoint, caf::connect_atom::value, broker, std::move(scribe));
  } else {
    caf::anon_send(broker, caf::publish_atom::value, std::move(scribe), port_label,
                   caf::actor_cast<caf::strong_actor_ptr>(endpoint), std::set<std::string>());
  }
}

// The broker is left to find its socket closed. Told to exit before CAF had begun to watch that, it would leak it.
Channel::~Channel() {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_over = true;
  shared_->remote = nullptr;
}

bool Channel::is_open() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->remote && !shared_->is_over;
}

bool Channel::send(std::string message) {
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->remote || shared_->is_over) return false;
  if (shared_->bytes_in_mailbox + shared_->bytes_in_buffer >= Links::most_waiting_bytes) return false;
  shared_->bytes_in_mailbox += message.size() + overhead_bytes;
  caf::anon_send(shared_->remote, std::move(message));
  return true;
}

}  // namespace sluice::wire
