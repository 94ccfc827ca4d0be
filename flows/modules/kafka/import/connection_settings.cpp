#include <algorithm>
#include <array>
#include <optional>

#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/modules/kafka/import/connection_settings.hpp>
#include <sluice/flows/modules/kafka/service/client_properties.hpp>
#include <sluice/flows/modules/kafka/service/jaas_config.hpp>
#include <sluice/flows/modules/kafka/service/sasl_login.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module::importing {
namespace {

constexpr auto jaas_key = "sasl.jaas.config";

constexpr std::array kerberos_keys{"kerberos-credentials-service", "kerberos-user-service", "sasl.kerberos.principal",
                                   "sasl.kerberos.keytab"};

/// Client settings that can be left out, because the same messages arrive without them.
struct Needless {
  std::string_view name;   ///< one that ends with a dot stands for all that begin so
  std::string_view value;  ///< how the value must start
  std::string_view reason;
};

constexpr std::string_view after_flowfiles = "offsets are committed after their flowfiles";
constexpr std::string_view idempotent = "the producer is idempotent, so its retries repeat no message";
constexpr std::string_view old_client = "only an early Java client had it";

constexpr auto needless = std::to_array<Needless>({
    {"auto.commit.enable", "", after_flowfiles},
    {"enable.auto.commit", "", after_flowfiles},
    {"enable.idempotence", "false", idempotent},
    {"retries", "0", idempotent},
    {"block.on.buffer.full", "", old_client},
    {"check.connection", "", old_client},
    {"consumer.timeout.ms", "", old_client},
    {"dual.commit.enabled", "", old_client},
    {"offsets.storage", "", old_client},
    {"rebalance.", "", old_client},
    {"zookeeper.", "", old_client},
});

bool has_parameter(std::string_view text) { return text.find("#{") != std::string_view::npos; }

/// Whether the value is one class of Cloudera's Streams Messaging Manager. Those only report metrics.
bool is_monitoring_interceptor(std::string_view value) {
  return value.starts_with("com.hortonworks.smm.kafka.monitoring.") && value.find(',') == std::string_view::npos;
}

}  // namespace

void ConnectionSettings::set(const std::string& property, const std::string& value) {
  std::erase_if(properties_, [&](const PropertyValue& it) { return it.property == property; });
  properties_.push_back({property, value});
}

void ConnectionSettings::move(std::string_view key, const std::string& property) {
  const std::string value = old_.take(key);
  if (value.empty()) return;
  set(property, key.ends_with(".ms") && parse_integer(old_.resolve(value)) ? value + " ms" : value);
}

void ConnectionSettings::move_brokers_and_security() {
  set("Bootstrap Servers", old_.take("bootstrap.servers", "localhost:9092"));
  const std::string protocol = old_.take("security.protocol", "PLAINTEXT");
  set("Security Protocol", protocol);
  // NiFi keeps the values that the protocol does not use. A parameter may later name any protocol.
  if (protocol.ends_with("SSL") || has_parameter(protocol)) move("ssl.context.service", "SSL Context Service");
  if (protocol.starts_with("SASL") || has_parameter(protocol)) move_sasl(old_.resolve(protocol));
  for (const char* key : {"ssl.context.service", "sasl.mechanism", "sasl.username", "sasl.password", "sasl.token.auth",
                          "sasl.kerberos.service.name", "aws.profile.name", jaas_key}) {
    old_.take(key);
  }
  for (const char* key : kerberos_keys) old_.take(key);
}

void ConnectionSettings::move_sasl(const std::string& protocol) {
  const std::string stated = old_.take("sasl.mechanism", "GSSAPI");
  const std::string mechanism = old_.resolve(stated);
  set("SASL Mechanism", stated);
  if (mechanism == "AWS_MSK_IAM") {
    return old_.refuse("sasl.mechanism",
                       "Sluice cannot sign in with AWS IAM: give the service a user of the cluster's "
                       "SCRAM listener, or a client certificate");
  }
  if (mechanism == "GSSAPI" || has_parameter(mechanism)) move("sasl.kerberos.service.name", "Kerberos Service Name");
  if (mechanism == "GSSAPI") {
    if (!protocol.starts_with("SASL")) return;
    return old_.warn(
        "its Kerberos principal, keytab, service or JAAS login is left out, as Sluice takes its ticket from the "
        "system: run kinit, or name the keytab in the environment variable KRB5_CLIENT_KTNAME");
  }
  if (mechanism.starts_with("SCRAM") && equals_ignoring_case(old_.resolve(old_.take("sasl.token.auth")), "true"))
    old_.refuse("sasl.token.auth", "Sluice cannot sign in with a delegation token: give the service a SCRAM user");

  const std::string jaas = old_.take(jaas_key);
  if (!old_.find("sasl.username").value_or("").empty()) {
    move("sasl.username", "SASL Username");
    move("sasl.password", "SASL Password");
    if (!jaas.empty()) old_.warn("its sasl.jaas.config is left out, as NiFi too signs in with its user and password");
  } else if (!jaas.empty()) {
    move_jaas_config(jaas);
  } else if (protocol.starts_with("SASL")) {
    old_.warn("its login is not in the export: give it as the parameter for the service's sasl.jaas.config");
    ask_for(jaas_key);
  }
}

void ConnectionSettings::move_jaas_config(const std::string& text) {
  const bool is_one_reference = text.starts_with("#{") && text.find('}') == text.size() - 1;
  const bool has_references = has_parameter(text) || text.find("${") != std::string::npos;
  if (is_one_reference || !has_references) return set(jaas_key, text);

  // A text with references cannot become one secret, and written as it is, it might show a password.
  std::optional<JaasConfig> jaas;
  try {
    jaas = JaasConfig::parse(text);
  } catch (const Error&) {
    jaas.reset();
  }
  if (jaas && jaas->options.size() == 2 && jaas->options.contains("username") && jaas->options.contains("password")) {
    set("SASL Username", jaas->options.at("username"));
    const std::string& password = jaas->options.at("password");
    if (password.find("${") == std::string::npos) return set("SASL Password", password);
    return ask_for("SASL Password");
  }
  old_.warn("its sasl.jaas.config may hold a password beside its references: give the whole text as one parameter");
  ask_for(jaas_key);
}

void ConnectionSettings::move_client_setting(const std::string& name) {
  const std::optional<std::string> value = old_.find(name);
  old_.take(name);
  const std::string stated(trim(old_.resolve(value.value_or(""))));
  const auto leave_out = [&](std::string_view reason) {
    old_.warn(fmt::format("the client setting {} is left out: {}", quote(name), reason));
  };
  const auto* row = std::ranges::find_if(needless, [&](const Needless& it) {
    return (it.name.ends_with('.') ? name.starts_with(it.name) : name == it.name) && stated.starts_with(it.value);
  });
  if (row != needless.end()) return leave_out(row->reason);
  if (name == "interceptor.classes" && is_monitoring_interceptor(stated))
    return leave_out("Java's classes cannot be loaded, so Streams Messaging Manager gets no metrics from this client");
  try {
    // A refused setting stays out of the flow file, since it may be a password such as `ssl.key.password`.
    if (!is_sasl_property(name)) check_client_property(name, stated);
  } catch (const Error& error) {
    return old_.refuse(name, error.what());
  }
  if (value) return set(name, *value);
  ask_for(name);
}

void ConnectionSettings::finish(const std::vector<NifiRename>& own) {
  move("ack.wait.time", "Acknowledgment Wait Time");
  move("default.api.timeout.ms", "Client Timeout");
  move("Communications Timeout", "Client Timeout");
  move("max.block.ms", "Max Metadata Wait Time");
  move("max.poll.records", "Max Poll Records");
  for (const std::string& key : old_.keys()) {
    if (std::ranges::find(own, key, &NifiRename::to) == own.end()) move_client_setting(key);
  }
  old_.set(std::string(ConnectionService::property_name),
           old_.share_service("Kafka connection", "Kafka3ConnectionService", properties_, unknown_));
}

}  // namespace sluice::kafka_module::importing
