#include <algorithm>
#include <atomic>
#include <optional>

#include <fmt/ranges.h>

#include <sluice/flows/modules/kafka/client/client.hpp>
#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/modules/kafka/service/client_properties.hpp>
#include <sluice/flows/modules/kafka/service/sasl_login.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/memory_files.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::kafka_module {
namespace {

constexpr auto servers_property = "Bootstrap Servers";
constexpr auto protocol_property = "Security Protocol";
constexpr auto tls_property = "SSL Context Service";
constexpr auto isolation_property = "Transaction Isolation Level";
constexpr auto poll_records_property = "Max Poll Records";
constexpr auto timeout_property = "Client Timeout";
constexpr auto metadata_wait_property = "Max Metadata Wait Time";
constexpr auto acknowledgment_wait_property = "Acknowledgment Wait Time";

/// Each as `HOST:PORT`. Java's client ignores a prefix such as `SSL://`, and so does this.
std::vector<std::string> read_servers(Setup& setup) {
  const std::string text = setup.text(servers_property);
  std::vector<std::string> servers;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    std::string_view server = trim(std::string_view(text).substr(start, end - start));
    if (server.empty()) continue;
    if (const std::size_t mark = server.find("://"); mark != std::string_view::npos) server.remove_prefix(mark + 3);
    const auto address = net::HostPort::parse(server);
    if (!address || address->port == 0 || server.find_first_of("@/ \t\r\n") != std::string_view::npos) {
      servers.clear();
      break;
    }
    servers.push_back(address->text());
  }
  if (servers.empty()) setup.refuse(servers_property, "write each broker as HOST:PORT, with commas between them");
  return servers;
}

class Kafka3ConnectionService final : public ConnectionService {
 public:
  explicit Kafka3ConnectionService(Setup& setup)
      : servers_(read_servers(setup)),
        protocol_(setup.text(protocol_property)),
        tls_(setup.service<TlsProvider>(tls_property)),
        settings_{.client_timeout = setup.duration(timeout_property),
                  .metadata_wait = setup.duration(metadata_wait_property),
                  .acknowledgment_wait = setup.duration(acknowledgment_wait_property),
                  .max_poll_records = static_cast<std::size_t>(setup.integer(poll_records_property)),
                  .reads_committed = setup.text(isolation_property) == "read_committed"},
        properties_(setup) {
    if (tls_ && !uses_tls())
      setup.warn(tls_property, "it has no effect unless the Security Protocol is SSL or SASL_SSL");
    if (protocol_.starts_with("SASL")) {
      login_.emplace(setup);
    } else {
      SaslLogin::warn_of_unused(setup);
    }
  }

  const Settings& settings() const override { return settings_; }

  ClientConfig config(ClientKind client) const override {
    if (is_confined_) throw Outage("a flow test reaches Kafka only through a service that it names as live");
    ClientConfig config(client);
    add_defaults(config);
    properties_.apply_to(config);
    config.set("bootstrap.servers", fmt::format("{}", fmt::join(servers_, ",")));
    config.set("security.protocol", protocol_);
    try {
      const net::TlsSettings tls = tls_ && uses_tls() ? tls_->load() : net::TlsSettings();
      if (uses_tls()) add_tls(config, tls);
      if (login_) login_->apply_to(config, tls);
    } catch (const Error& error) {
      throw Outage(error.what());
    }
    return config;
  }

  std::string transit_uri(std::string_view topic) const override {
    return fmt::format("{}://{}/{}", uses_tls() ? "kafkas" : "kafka", servers_.front(), topic);
  }

  bool confine_to(const TestDirectory& /*directory*/) override {
    is_confined_ = true;
    return true;
  }

 private:
  bool uses_tls() const { return protocol_.ends_with("SSL"); }

  void add_defaults(ClientConfig& config) const {
    const int request_ms = std::clamp(timeout_ms(settings_.client_timeout / 2), 500, 300'000);
    const std::string connect_ms = std::to_string(std::clamp(request_ms, 1000, 10'000));
    config.set("log.thread.name", "false");
    config.set_default("client.id", "sluice");
    config.set_default("socket.timeout.ms", std::to_string(request_ms));
    config.set_default("socket.connection.setup.timeout.ms", connect_ms);
    config.set_default("api.version.request.timeout.ms", connect_ms);
    config.set_default("socket.keepalive.enable", "true");
    config.set_default("socket.nagle.disable", "true");
    config.set_default("reconnect.backoff.max.ms", "1000");
    if (config.kind() == ClientKind::consumer) {
      config.set("isolation.level", settings_.reads_committed ? "read_committed" : "read_uncommitted");
      config.set("enable.auto.commit", "false");
      config.set("enable.auto.offset.store", "false");
      config.set_default("check.crcs", "true");
      config.set_default("queued.max.messages.kbytes", "8192");
    } else {
      config.set_default("partitioner", "murmur2_random");
      config.set_default("enable.idempotence", "true");
      config.set_default("request.timeout.ms", std::to_string(request_ms));
      config.set_default("queue.buffering.max.kbytes", "32768");
    }
  }

  static void add_tls(ClientConfig& config, const net::TlsSettings& tls) {
    config.set("ssl.endpoint.identification.algorithm", "https");
    if (!tls.authorities.empty()) config.set("ssl.ca.pem", tls.authorities);
    if (!tls.key.empty()) {
      config.set("ssl.key.pem", tls.key);
      // From `ssl.certificate.pem`, librdkafka 2.0 reads only the first certificate of a chain.
      auto files = std::make_shared<MemoryFiles>();
      config.set("ssl.certificate.location", files->add(tls.chain));
      config.files = std::move(files);
    }
    // librdkafka has no setting for the version. These are the ciphers for TLS 1.2, and none works without a shared
    // key.
    if (tls.version == net::TlsVersion::v1_3) config.set("ssl.cipher.suites", "kPSK");
  }

  std::vector<std::string> servers_;
  std::string protocol_;
  std::shared_ptr<const TlsProvider> tls_;
  Settings settings_;
  ClientProperties properties_;
  std::optional<SaslLogin> login_;
  std::atomic<bool> is_confined_ = false;
};

PropertySpec time_limit(std::string name, std::string summary, std::string default_value) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::duration,
          .default_value = std::move(default_value),
          .expressions = Expressions::environment,
          .minimum = Duration(std::chrono::milliseconds(1)).count()};
}

constexpr auto details = R"(It opens no connection of its own: each task of a processor that names it has a client. A
broker that cannot be reached, a wrong password and a bad certificate are outages of that processor, and `/health` says
which it is.

**TLS.** A broker's certificate and host name are always checked, against the authorities of the `SSL Context Service`,
or the system's if there is none. Key files are read whenever a client is made. The service's `TLSv1.2` allows 1.3 too.

| `SASL Mechanism` | Needs |
|---|---|
| `PLAIN` | `SASL Username` and `SASL Password`. Without TLS the password crosses the network in the clear |
| `SCRAM-SHA-256`, `SCRAM-SHA-512` | The same, and for Kafka 4 librdkafka 2.6.1 or later. Debian 13 has that, and Debian 12 does not |
| `OAUTHBEARER` | A property `sasl.oauthbearer.token.endpoint.url`, and the client's id and secret as the user and password. `sasl.oauthbearer.scope` and `sasl_extension_NAME` are optional. Tokens come from the client credentials grant, and are renewed before they expire |
| `GSSAPI` | `Kerberos Service Name`, the package libsasl2-modules-gssapi-mit, and a ticket from `kinit` or a keytab in the environment variable `KRB5_CLIENT_KTNAME`. So one process has one principal |

NiFi's Kerberos and OAuth2 services, `AWS_MSK_IAM` and delegation tokens are not supported.

**Client settings.** Any other property is a setting of the Kafka client, under the name that Java's client or
librdkafka has for it. One that ends with `.ms` may be a duration such as `5 sec`. These are passed on: {}.

A setting that only tunes Java's client, such as `metrics.num.samples`, gets a warning. `validate` refuses any other:
one that is unknown, one that a property covers, and one that would break a guarantee, such as `enable.auto.commit`.

By default a consumer fetches about 8 MB ahead (`queued.max.messages.kbytes`) and checks each batch's checksum, and a
producer holds at most 32 MB (`buffer.memory`). Unlike NiFi's, a consumer does not create a topic that is missing.

**Compressed topics take more memory.** librdkafka expands all that it has fetched at once, so each broker's answer may add
`fetch.max.bytes` (1 MB) times the compression ratio, and always at least one whole batch. Only for zstd is there a limit:
a batch that expands past `receive.message.max.bytes` (100 MB) stops its partition, which `/health` shows.)";

}  // namespace

Spec kafka3_connection_service_spec() {
  std::vector<PropertySpec> properties{
      {.name = servers_property,
       .summary = "Some of the cluster's brokers, as `HOST:PORT` with commas between them.",
       .required = true,
       .expressions = Expressions::environment},
      {.name = protocol_property,
       .summary = "Whether to use TLS (`SSL`), to sign in (`SASL`), both or neither.",
       .type = PropertyType::choice,
       .default_value = "PLAINTEXT",
       .choices = {{"PLAINTEXT"}, {"SSL"}, {"SASL_PLAINTEXT"}, {"SASL_SSL"}}},
  };
  for (PropertySpec& property : SaslLogin::properties()) {
    properties[1].dependents.push_back({property.name, "SASL", true});
    properties.push_back(std::move(property));
  }
  properties.insert(
      properties.end(),
      {{.name = tls_property,
        .summary = "The authorities to trust, and the client's key if the brokers ask for one.",
        .type = PropertyType::service,
        .service = TlsProvider::kind},
       {.name = isolation_property,
        .summary = "Whether consumers skip the messages of aborted transactions, and wait for open ones to end.",
        .type = PropertyType::choice,
        .default_value = "read_committed",
        .choices = {{"read_committed", "Read Committed"}, {"read_uncommitted", "Read Uncommitted"}}},
       {.name = poll_records_property,
        .summary = "The most messages that a consumer takes in one poll.",
        .type = PropertyType::integer,
        .default_value = "10000",
        .minimum = 1},
       time_limit(timeout_property,
                  "The time limit for an operation such as a commit. A broker that leaves a request unanswered for "
                  "half of it counts as down.",
                  "60 sec"),
       time_limit(metadata_wait_property, "How long a publisher waits to learn a topic's partitions.", "5 sec"),
       time_limit(acknowledgment_wait_property, "How long a publisher waits for the brokers to acknowledge messages.",
                  "5 sec")});

  return {
      .type = "Kafka3ConnectionService",
      .summary = "Tells ConsumeKafka and PublishKafka where a Kafka cluster is, and how to sign in to it.",
      .details = fmt::format(details, passed_client_properties()),
      .properties = std::move(properties),
      .dynamic_properties = PropertySpec{.name = "A setting of the Kafka client",
                                         .summary = "Its value.",
                                         .expressions = Expressions::environment,
                                         .may_be_empty = true},
      .example = R"({"Bootstrap Servers": "kafka-1.example.org:9092,kafka-2.example.org:9092", "client.id": "orders"})",
      .provides = ConnectionService::kind,
      .create_service = construct_service<Kafka3ConnectionService>,
      .nifi = {.old_keys = {{"bootstrap.servers", servers_property},
                            {"security.protocol", protocol_property},
                            {"sasl.mechanism", "SASL Mechanism"},
                            {"sasl.username", "SASL Username"},
                            {"sasl.password", "SASL Password"},
                            {"sasl.jaas.config", "sasl.jaas.config"},
                            {"oauth2-access-token-provider-service", "OAuth2 Access Token Provider Service"},
                            {"kerberos-user-service", "Kerberos User Service"},
                            {"sasl.kerberos.service.name", "Kerberos Service Name"},
                            {"isolation.level", isolation_property},
                            {"max.poll.records", poll_records_property},
                            {"default.api.timeout.ms", timeout_property},
                            {"max.block.ms", metadata_wait_property},
                            {"ack.wait.time", acknowledgment_wait_property}},
               .companion_secrets = {{"SASL Password", "SASL Username"}}},
  };
}

}  // namespace sluice::kafka_module
