#include <algorithm>
#include <chrono>

#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/client/topics.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr auto username = "Username";
constexpr auto password = "Password";
constexpr auto session_expiry = "Session Expiry Interval";
constexpr auto client_id = "Client ID";
constexpr auto time_limit = "Connection Timeout (seconds)";
constexpr auto keep_alive = "Keep Alive Interval (seconds)";
constexpr auto will_message = "Last Will Message";
constexpr auto will_topic = "Last Will Topic";
constexpr auto will_retain = "Last Will Retain";
constexpr auto will_qos = "Last Will QoS Level";

std::string read_text(Setup& setup, const char* name, std::string_view (*find_problem)(std::string_view)) {
  std::string text = setup.text(name);
  const std::string_view problem = setup.has(name) ? find_problem(text) : "";
  if (!problem.empty()) setup.refuse(name, std::string(problem));
  return text;
}

std::string_view bytes_problem(std::string_view bytes) {
  return bytes.size() > max_text_bytes ? "it is longer than 65,535 bytes" : "";
}

std::uint16_t read_seconds(Setup& setup, const char* name) {
  if (setup.integer(name) > UINT16_MAX) setup.refuse(name, "it must be at most 65535");
  return static_cast<std::uint16_t>(setup.integer(name));
}

std::optional<LastWill> read_will(Setup& setup) {
  if (!setup.has(will_message)) {
    if (setup.has(will_topic)) setup.warn(will_topic, "it has no effect without a Last Will Message");
    return std::nullopt;
  }
  if (!setup.has(will_topic)) setup.refuse(will_topic, "a Last Will Message needs it");
  return LastWill{read_text(setup, will_topic, topic_problem), read_text(setup, will_message, bytes_problem),
                  static_cast<std::uint8_t>(std::stoi(setup.text(will_qos))), setup.boolean(will_retain)};
}

std::vector<PropertySpec> login_properties(Role role) {
  const bool consumes = role == Role::consumer;
  return {
      {.name = property::brokers,
       .summary = "Such as `tcp://broker:1883`, or `ssl://broker:8883` for TLS. Of several, with commas between them, "
                  "the next is tried when one fails. `ws` and `wss` are refused.",
       .required = true,
       .expressions = Expressions::environment},
      {.name = property::version,
       .summary = "`v5 AUTO` is the first of 5, 3.1.1 and 3.1 that the broker accepts. `v3 AUTO` begins with 3.1.1. "
                  "That is NiFi's default, and an import changes it to `v5 AUTO`.",
       .type = PropertyType::choice,
       .default_value = "auto",
       .choices = {{"auto", "v5 AUTO"}, {"0", "v3 AUTO"}, {"5", "v5.0"}, {"4", "v3.1.1"}, {"3", "v3.1.0"}},
       .dependents = {{session_expiry, "5", true}}},
      {.name = username, .summary = "The name to log in with.", .expressions = Expressions::environment},
      {.name = password, .summary = "Needs a Username.", .is_secret = true},
      {.name = property::tls,
       .summary = "For `ssl`: the authorities to trust, and the client's certificate. Without it the system's "
                  "authorities are trusted. The broker's certificate must be for the host in the URI.",
       .type = PropertyType::service,
       .service = TlsProvider::kind},
      {.name = property::session,
       .summary = consumes ? "With `Resume Session` the broker keeps messages while Sluice is away. With `Clean "
                             "Session` those are lost, and so are any that were not yet committed."
                           : "Either loses nothing, since Sluice itself keeps what is not yet acknowledged.",
       .type = PropertyType::choice,
       .default_value = consumes ? "false" : "true",
       .choices = {{"true", "Clean Session"}, {"false", "Resume Session"}},
       .dependents = {{session_expiry, "false"}}},
      {session_expiry,
       "In MQTT 5, how long the broker keeps the session while Sluice is away. If unset, as long as the broker allows.",
       PropertyType::duration},
      {.name = client_id,
       .summary = consumes ? "Names the session, so no other client may use it. If unset, one is made up and kept in "
                             "the processor's state."
                           : "No other client may use it. If unset, one is made up at each start.",
       .expressions = Expressions::environment},
  };
}

std::vector<PropertySpec> framing_properties(Role role) {
  const bool consumes = role == Role::consumer;
  return {
      {.name = property::reader,
       .summary = consumes ? "Parses each message. The records of many then make one flowfile."
                           : "Parses the flowfile. Each record is then a message.",
       .type = PropertyType::service,
       .service = records::RecordReader::kind},
      {.name = property::writer,
       .summary = "Writes those records.",
       .type = PropertyType::service,
       .service = records::RecordWriter::kind},
      {.name = property::demarcator,
       .summary = consumes ? "Many messages make one flowfile, with this text between them."
                           : "The flowfile is cut at this text, and each piece that is not empty is a message.",
       .expressions = Expressions::environment},
  };
}

std::vector<PropertySpec> liveness_properties() {
  return {
      {.name = time_limit,
       .summary = "How long to wait for a connection, and then for any answer that the broker owes.",
       .type = PropertyType::integer,
       .default_value = "30",
       .minimum = 1},
      {.name = keep_alive,
       .summary = "The broker may take the client for dead after this long a silence, so Sluice pings it after half.",
       .type = PropertyType::integer,
       .default_value = "60",
       .minimum = 1},
      {will_message, "What the broker publishes if the connection ends other than by a clean stop."},
      {will_topic, "The topic for that message."},
      {will_retain, "Whether the broker retains that message.", PropertyType::boolean, "false"},
      {.name = will_qos,
       .summary = "The QoS of that message.",
       .type = PropertyType::choice,
       .default_value = "0",
       .choices = qos_choices()},
  };
}

}  // namespace

std::vector<PropertySpec> with_client_properties(Role role, const std::vector<PropertySpec>& own) {
  std::vector<PropertySpec> all;
  for (const auto& part : {login_properties(role), own, framing_properties(role), liveness_properties()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

NifiMapping client_mapping() {
  return {.new_keys = {{"Quality of Service", property::qos},
                       {"Session State", property::session},
                       {"Connection Timeout", time_limit},
                       {"Keep Alive", keep_alive}},
          .values = {{property::version, "0", "auto"}},
          .companion_secrets = {{password, username}}};
}

std::vector<Choice> qos_choices() {
  return {{"0", "0 - At most once"}, {"1", "1 - At least once"}, {"2", "2 - Exactly once"}};
}

std::vector<Version> read_versions(const Setup& setup) {
  const std::string choice = setup.text(property::version);
  if (choice == "auto") return {Version::v5, Version::v3_1_1, Version::v3_1};
  if (choice == "0") return {Version::v3_1_1, Version::v3_1};
  return {static_cast<Version>(std::stoi(choice))};
}

ConnectRequest read_connect_request(Setup& setup) {
  ConnectRequest request{.version = read_versions(setup).front(),
                         .client_id = read_text(setup, client_id, text_problem),
                         .username = read_text(setup, username, text_problem),
                         .password = read_text(setup, password, bytes_problem),
                         .will = read_will(setup),
                         .is_clean = setup.text(property::session) == "true",
                         .keep_alive_seconds = read_seconds(setup, keep_alive)};
  if (setup.has(password) && !setup.has(username)) setup.refuse(username, "a Password needs it");
  if (setup.has(session_expiry)) {
    const std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(setup.duration(session_expiry)).count();
    request.session_expiry_seconds = static_cast<std::uint32_t>(std::min<std::int64_t>(seconds, UINT32_MAX));
    if (request.version != Version::v5 || request.is_clean) {
      setup.warn(session_expiry, "it has an effect only with MQTT 5 and Resume Session");
    }
  }
  return request;
}

Duration read_time_limit(Setup& setup) { return std::chrono::seconds(read_seconds(setup, time_limit)); }

Framing::Framing(Setup& setup)
    : reader(setup.service<records::RecordReader>(property::reader)),
      writer(setup.service<records::RecordWriter>(property::writer)),
      demarcator(setup.text(property::demarcator)) {
  if (reader && !writer) setup.refuse(property::writer, "a Record Reader needs it");
  if (writer && !reader) setup.refuse(property::reader, "a Record Writer needs it");
  if (reader && !demarcator.empty()) setup.refuse(property::demarcator, "set either it or a Record Reader, not both");
}

}  // namespace sluice::mqtt_module
