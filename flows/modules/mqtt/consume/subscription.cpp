#include <utility>
#include <vector>

#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>
#include <sluice/flows/modules/mqtt/client/topics.hpp>
#include <sluice/flows/modules/mqtt/consume/session_state.hpp>
#include <sluice/flows/modules/mqtt/consume/subscription.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr std::string_view shared_prefix = "$share/";
constexpr std::uint16_t subscribe_id = 1;
constexpr std::uint16_t unsubscribe_id = 2;

std::string read_filter(Setup& setup) {
  std::string filter = setup.text(property::filter);
  std::string_view problem = filter_problem(filter);
  if (problem.empty() && setup.has(property::group)) {
    const std::string group = setup.text(property::group);
    if (!topic_problem(group).empty() || group.find('/') != std::string::npos) {
      setup.refuse(property::group, "it must be a name without /, + or #");
      return filter;
    }
    filter = fmt::format("{}{}/{}", shared_prefix, group, filter);
    problem = filter_problem(filter);
  }
  if (!problem.empty()) setup.refuse(property::filter, std::string(problem));
  return filter;
}

}  // namespace

Subscription::Subscription(Setup& setup, std::uint16_t receive_maximum)
    : brokers_(setup),
      filter_(read_filter(setup)),
      qos_(static_cast<std::uint8_t>(std::stoi(setup.text(property::qos)))),
      has_given_client_id_(!brokers_.request().client_id.empty()) {
  brokers_.request().receive_maximum = receive_maximum;
  if (brokers_.request().is_clean) {
    setup.warn(property::session,
               "Clean Session, which is NiFi's default, loses the messages that come while Sluice is away or that a "
               "crash interrupts; to lose none, choose Resume Session and QoS 1 or 2");
  }
}

bool Subscription::prepare(Step& step) {
  SessionState state(step);
  bool has_changed = state.add_filter(filter_);
  if (!has_given_client_id_) {
    if (state.client_id().empty()) has_changed = state.set_client_id(new_client_id(step.environment()));
    brokers_.request().client_id = state.client_id();
  }
  if (std::string stored = state.subscription(); !stored.empty()) {
    certain_ = std::move(stored);
    has_changed = state.set_subscription("");
  }
  return has_changed;
}

std::string Subscription::describe(const Connection& connection) {
  return fmt::format("{}\n{}\n{}\n{}", connection.uri(), brokers_.request().client_id, filter_, qos_);
}

std::unique_ptr<Connection> Subscription::connect(Step& step) {
  std::unique_ptr<Connection> connection =
      brokers_.connect(step.environment(), step.stop_token(), [this] { certain_.clear(); });
  SessionState state(step);
  const Version version = connection->version();
  const bool has_session = connection->answer().has_session;
  if (!has_session && version != Version::v3_1) state.release_all();

  awaits_unsuback_ = false;
  awaits_suback_ = std::exchange(certain_, {}) != describe(*connection) || !has_session;
  if (!awaits_suback_) {
    note_certain(*connection, step);
    return connection;
  }

  // In this order, a topic that both an earlier filter and this one match is never without a subscription.
  std::string packets;
  write_subscribe(version, subscribe_id, filter_, qos_, packets);
  std::vector<std::string> earlier = state.filters();
  std::erase(earlier, filter_);
  if (!earlier.empty()) write_unsubscribe(version, unsubscribe_id, earlier, packets);
  awaits_unsuback_ = !earlier.empty();
  connection->send(packets, step.stop_token());
  return connection;
}

void Subscription::note_answer(Connection& connection, const Packet& packet, Step& step) {
  if (packet.type == PacketType::unsuback) {
    awaits_unsuback_ = false;
  } else {
    const std::uint8_t code = read_suback(connection.version(), packet).code;
    if (is_refusal(code)) {
      connection.fail(fmt::format("refused the subscription to {}: {}", filter_, describe_reason(code)));
    }
    if (code < qos_) {
      step.log(LogLevel::warn, fmt::format("the broker {} grants only QoS {}, and not {}, for {}", connection.uri(),
                                           code, qos_, filter_));
    }
    awaits_suback_ = false;
  }
  if (!awaits_answer()) note_certain(connection, step);
}

/// Only MQTT 3.1.1 has a use for it. A shared subscription gets no retained messages, and Mosquitto 2.0.11 does not
/// carry one over to a resumed session.
void Subscription::note_certain(const Connection& connection, Step& step) {
  if (connection.version() != Version::v3_1_1 || brokers_.request().is_clean || filter_.starts_with(shared_prefix)) {
    return;
  }
  certain_ = describe(connection);
  SessionState(step).set_subscription(certain_);
}

}  // namespace sluice::mqtt_module
