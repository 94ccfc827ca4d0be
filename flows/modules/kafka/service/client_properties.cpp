#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include <fmt/ranges.h>

#include <sluice/flows/modules/kafka/service/client_properties.hpp>
#include <sluice/flows/modules/kafka/service/sasl_login.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

using Scope = ClientProperties::Scope;

/// What ConsumeKafka fetches at once by default. librdkafka's own default is 50 MB.
constexpr std::int64_t usual_fetch_bytes = mebibytes(1).bytes;

std::int64_t number_in(const std::string& value) {
  const auto number = parse_integer(value);
  if (!number) throw Error("{} is not a whole number in plain digits", quote(value));
  return *number;
}

std::string as_kibibytes(const std::string& value) { return std::to_string(number_in(value) / 1024); }

/// Java's client has -1 for the system's default, and librdkafka 0.
std::string without_minus_one(const std::string& value) { return number_in(value) == -1 ? "0" : value; }

/// Java's client has 0 for no batches.
std::string batch_bytes(const std::string& value) { return number_in(value) == 0 ? "1" : value; }

std::string retries(const std::string& value) {
  if (number_in(value) < 1) throw Error("an idempotent producer needs at least 1, and its retries repeat no message");
  return value;
}

std::string requests_in_flight(const std::string& value) {
  if (number_in(value) > 5) throw Error("with more than 5, a retry could change the order of messages");
  return value;
}

std::string host_name_check(const std::string& value) {
  if (equals_ignoring_case(value, "https")) return "https";
  throw Error("a broker's host name is always checked: give its certificate the name that clients reach it by");
}

std::string assignors(const std::string& value) {
  constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"RangeAssignor", "range"},
       {"RoundRobinAssignor", "roundrobin"},
       {"CooperativeStickyAssignor", "cooperative-sticky"}});
  std::vector<std::string_view> chosen;
  for (std::size_t start = 0, end = 0; start <= value.size(); start = end + 1) {
    end = std::min(value.find(',', start), value.size());
    std::string_view name = trim(std::string_view(value).substr(start, end - start));
    name.remove_prefix(name.rfind('.') + 1);
    const auto* found =
        std::ranges::find_if(known, [&](const auto& it) { return name == it.first || name == it.second; });
    if (found == known.end()) throw Error("{} is none of range, roundrobin and cooperative-sticky", quote(name));
    chosen.push_back(found->second);
  }
  // A cooperative member rejoins its group unannounced, and reads on. A commit at that time waits behind the request to
  // join, and then fails with ILLEGAL_GENERATION, at which librdkafka gives up all partitions with their offsets
  // uncommitted. An eager member commits before it rejoins. Java's default list has this as its second choice.
  std::erase(chosen, "cooperative-sticky");
  if (chosen.empty()) throw Error("cooperative rebalances can repeat messages; use range or roundrobin");
  return fmt::format("{}", fmt::join(chosen, ","));
}

struct Passed {
  std::string_view name;
  Scope scope = Scope::both;
  std::string_view native_name;  ///< if it differs
  std::string (*convert)(const std::string&) = nullptr;
};

/// A name may have several rows.
constexpr auto passed = std::to_array<Passed>({
    // Java's names.
    {"allow.auto.create.topics"},
    {"batch.size", Scope::producer, {}, batch_bytes},
    {"buffer.memory", Scope::producer, "queue.buffering.max.kbytes", as_kibibytes},
    {"check.crcs", Scope::consumer},
    {"client.id"},
    {"client.rack"},
    {"connections.max.idle.ms", Scope::both, {}, without_minus_one},
    {"delivery.timeout.ms", Scope::producer},
    {"fetch.max.bytes", Scope::consumer},
    {"fetch.max.wait.ms", Scope::consumer, "fetch.wait.max.ms"},
    {"fetch.min.bytes", Scope::consumer},
    {"heartbeat.interval.ms", Scope::consumer},
    {"linger.ms", Scope::producer},
    {"max.in.flight.requests.per.connection", Scope::producer, {}, requests_in_flight},
    {"max.partition.fetch.bytes", Scope::consumer},
    {"max.poll.interval.ms", Scope::consumer},
    {"metadata.max.age.ms", Scope::both, "topic.metadata.refresh.interval.ms"},
    {"partition.assignment.strategy", Scope::consumer, {}, assignors},
    {"receive.buffer.bytes", Scope::both, "socket.receive.buffer.bytes", without_minus_one},
    {"reconnect.backoff.max.ms"},
    {"reconnect.backoff.ms"},
    {"request.timeout.ms", Scope::both, "socket.timeout.ms"},
    {"request.timeout.ms", Scope::producer},
    {"retries", Scope::producer, {}, retries},
    {"retry.backoff.ms", Scope::producer},
    {"send.buffer.bytes", Scope::both, "socket.send.buffer.bytes", without_minus_one},
    {"session.timeout.ms", Scope::consumer},
    {"socket.connection.setup.timeout.ms"},
    {"ssl.endpoint.identification.algorithm", Scope::both, {}, host_name_check},
    {"transaction.timeout.ms", Scope::producer},
    // librdkafka's.
    {"batch.num.messages", Scope::producer},
    {"broker.address.family"},
    {"compression.level", Scope::producer},
    {"fetch.error.backoff.ms", Scope::consumer},
    {"fetch.wait.max.ms", Scope::consumer},
    {"queue.buffering.max.kbytes", Scope::producer},
    {"queue.buffering.max.messages", Scope::producer},
    {"queued.max.messages.kbytes", Scope::consumer},
    {"queued.min.messages", Scope::consumer},
    {"receive.message.max.bytes"},
    {"socket.keepalive.enable"},
    {"socket.nagle.disable"},
    {"socket.timeout.ms"},
    {"ssl.crl.location"},
    {"topic.metadata.propagation.max.ms"},
    {"topic.metadata.refresh.interval.ms"},
});

Names passed_names() {
  Names names = names_of(passed);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

/// Names, separated by spaces. One that ends with a dot stands for all that begin so.
bool lists(std::string_view names, std::string_view name) {
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(' ', start), names.size());
    const std::string_view listed = names.substr(start, end - start);
    if (listed.ends_with('.') ? name.starts_with(listed) : name == listed) return true;
  }
  return false;
}

/// They tune parts of Java's client that librdkafka lacks.
constexpr std::string_view without_effect =
    "auto.commit.interval.ms auto.include.jmx.reporter client.dns.lookup enable.metrics.push exclude.internal.topics "
    "metadata.max.idle.ms metadata.recovery. metric.reporters metrics. partitioner.adaptive.partitioning.enable "
    "partitioner.availability.timeout.ms retry.backoff.max.ms sasl.login.refresh. sasl.login.retry. "
    "sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket. socket.connection.setup.timeout.max.ms "
    "ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation";

struct Refused {
  std::string_view names;
  std::string_view advice;
  std::string_view harmless;  ///< the end of the one value that says what happens anyway
};

constexpr auto refused = std::to_array<Refused>({
    {"acks", "use PublishKafka's Delivery Guarantee"},
    {"auto.offset.reset", "use ConsumeKafka's Auto Offset Reset"},
    {"bootstrap.servers metadata.broker.list", "use Bootstrap Servers"},
    {"compression.type compression.codec", "use PublishKafka's Compression Type"},
    {"default.api.timeout.ms", "use Client Timeout"},
    {"enable.auto.commit enable.auto.offset.store", "offsets must be committed only after their flowfiles", "false"},
    {"enable.idempotence", "without it a retry could repeat messages or change their order", "true"},
    {"enable.ssl.certificate.verification",
     "certificates are always checked; name your authority in an SSL Context Service", "true"},
    {"group.id", "use ConsumeKafka's Group ID"},
    {"group.instance.id", "each task of ConsumeKafka has an id of its own, which it keeps through restarts"},
    {"group.protocol", "only the classic protocol is spoken", "classic"},
    {"interceptor.classes", "Java's classes cannot be loaded"},
    {"isolation.level", "use Transaction Isolation Level"},
    {"key.deserializer value.deserializer", "messages are read as bytes; parse them with a Record Reader",
     "ByteArrayDeserializer"},
    {"key.serializer value.serializer", "messages are written as bytes; encode them with a Record Writer",
     "ByteArraySerializer"},
    {"max.block.ms", "use Max Metadata Wait Time"},
    {"max.poll.records", "use Max Poll Records"},
    {"max.request.size message.max.bytes", "use PublishKafka's Max Request Size"},
    {"partitioner partitioner.class partitioner.ignore.keys", "use PublishKafka's Partitioner Class"},
    {"sasl.kerberos.service.name", "use Kerberos Service Name"},
    {"sasl.mechanism sasl.mechanisms", "use SASL Mechanism"},
    {"sasl.username sasl.password", "use SASL Username and SASL Password"},
    {"security.protocol", "use Security Protocol"},
    {"ssl.", "keys, authorities and the version of TLS come from the SSL Context Service"},
    {"transactional.id", "each task has an id of its own; use PublishKafka's Transactional Id Prefix"},
});

/// As in NiFi, a setting in milliseconds may be a duration such as `5 sec`.
std::string plain_value(std::string_view name, const std::string& value) {
  if (!name.ends_with(".ms") || parse_integer(value)) return value;
  return std::to_string(std::chrono::round<std::chrono::milliseconds>(parse_duration(value)).count());
}

}  // namespace

void check_client_property(std::string_view name, std::string_view value) {
  if (std::ranges::find(passed, name, &Passed::name) != passed.end() || lists(without_effect, name)) return;
  const auto* row = std::ranges::find_if(refused, [&](const Refused& it) { return lists(it.names, name); });
  if (row == refused.end()) throw Error("there is no such client setting; {}", suggest(name, passed_names()));
  if (row->harmless.empty() || !value.ends_with(row->harmless)) throw Error("it cannot be set: {}", row->advice);
}

ClientProperties::ClientProperties(Setup& setup) {
  for (const std::string& name : setup.dynamic_names()) {
    if (is_sasl_property(name)) continue;
    try {
      read(setup, name);
    } catch (const Error& error) {
      setup.refuse(name, error.what());
    }
  }
  check_together(setup);
}

void ClientProperties::read(Setup& setup, const std::string& name) {
  const std::string value(trim(setup.text(name)));
  if (std::ranges::find(passed, name, &Passed::name) != passed.end()) {
    for (const Passed& row : passed) {
      if (row.name != name) continue;
      Setting setting{std::string(row.native_name.empty() ? row.name : row.native_name), plain_value(name, value),
                      row.scope};
      if (row.convert != nullptr) setting.value = row.convert(setting.value);
      ClientConfig trial(ClientKind::consumer);
      trial.set(setting.name, setting.value);
      trial.to_native();
      settings_.push_back(std::move(setting));
    }
  } else if (lists(without_effect, name)) {
    setup.warn(name, "it tunes a part of Java's client that librdkafka lacks, and has no effect; remove it");
  } else {
    check_client_property(name, value);
  }
}

/// librdkafka checks these only when it makes a client, which would connect.
void ClientProperties::check_together(Setup& setup) const {
  const auto number = [&](std::string_view name, std::int64_t otherwise) {
    const auto found = std::ranges::find(settings_, name, &Setting::name);
    return found == settings_.end() ? otherwise : parse_integer(found->value).value_or(otherwise);
  };
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) setup.refuse("", fmt::format("among the client settings, {}", rule));
  };
  require(number("session.timeout.ms", 0) <= number("max.poll.interval.ms", 300'000),
          "session.timeout.ms must not exceed max.poll.interval.ms, which is 300000 by default");
  require(number("heartbeat.interval.ms", 0) < number("session.timeout.ms", 45'000),
          "heartbeat.interval.ms must be less than session.timeout.ms");
  require(number("linger.ms", -1) < number("delivery.timeout.ms", INT64_MAX),
          "linger.ms must be less than delivery.timeout.ms");
  require(number("fetch.max.bytes", usual_fetch_bytes) <= number("receive.message.max.bytes", INT64_MAX) - 512,
          "receive.message.max.bytes must be at least 512 more than fetch.max.bytes, which is 1048576 by default");
}

void ClientProperties::apply_to(ClientConfig& config) const {
  const Scope own = config.kind() == ClientKind::consumer ? Scope::consumer : Scope::producer;
  for (const Setting& setting : settings_) {
    if (setting.scope == Scope::both || setting.scope == own) config.set(setting.name, setting.value);
  }

  // Defaults that must fit what the user has set.
  const auto number = [&](std::string_view name) { return parse_integer(config.get(name).value_or("")); };
  if (const auto backoff_ms = number("reconnect.backoff.ms"); backoff_ms > number("reconnect.backoff.max.ms"))
    config.set("reconnect.backoff.max.ms", std::to_string(*backoff_ms));
  if (const auto session_ms = number("session.timeout.ms"))
    config.set_default("heartbeat.interval.ms", std::to_string(std::clamp<std::int64_t>(*session_ms / 3, 1, 3000)));
  if (const auto poll_ms = number("max.poll.interval.ms");
      poll_ms && *poll_ms < 45'000 && !number("session.timeout.ms"))
    config.set("session.timeout.ms", std::to_string(*poll_ms));
  if (own == Scope::consumer && number("receive.message.max.bytes"))
    config.set_default("fetch.max.bytes", std::to_string(usual_fetch_bytes));
  if (const auto fetch_bytes = number("fetch.max.bytes"); fetch_bytes && *fetch_bytes < 1'000'000)
    config.set("message.max.bytes", std::to_string(*fetch_bytes));
}

std::string passed_client_properties() { return fmt::format("`{}`", fmt::join(passed_names(), "`, `")); }

}  // namespace sluice::kafka_module
