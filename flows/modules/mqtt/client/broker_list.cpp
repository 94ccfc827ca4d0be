#include <sluice/flows/modules/mqtt/client/broker_list.hpp>
#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::mqtt_module {
namespace {

/// An MQTT 3 broker may misread the CONNECT of MQTT 5, and then refuses it with any of its codes. MQTT 5 uses none of
/// those.
bool refuses_version(Version version, std::uint8_t code) {
  if (version == Version::v5) return !is_refusal(code) || code == reason::unsupported_version;
  return code == reason::unacceptable_version;
}

}  // namespace

/// An error quotes nothing of the URI, which may hold a password.
BrokerList::Broker BrokerList::parse_uri(std::string_view uri) {
  const std::size_t scheme_end = uri.find("://");
  const auto has_scheme = [&](std::string_view one, std::string_view other) {
    const std::string_view scheme = scheme_end == std::string_view::npos ? "" : uri.substr(0, scheme_end);
    return equals_ignoring_case(scheme, one) || equals_ignoring_case(scheme, other);
  };
  if (has_scheme("ws", "wss")) throw Error("WebSockets are not supported; use the broker's tcp:// or ssl:// port");
  const bool uses_tls = has_scheme("ssl", "mqtts");
  if (!uses_tls && !has_scheme("tcp", "mqtt")) throw Error("each URI must begin with tcp:// or ssl://");

  std::string authority(uri.substr(scheme_end + 3));
  if (authority.ends_with('/')) authority.pop_back();
  if (authority.find('@') != std::string::npos) throw Error("it must hold no credentials; set Username and Password");
  if (!net::Authority(authority).port) authority += uses_tls ? ":8883" : ":1883";
  const std::optional<net::HostPort> address = net::HostPort::parse(authority);
  if (!address || address->port == 0 || authority.find_first_of("/?# ") != std::string::npos) {
    throw Error("each URI must have only a host and a port, as in tcp://broker:1883");
  }
  return {std::string(uri), *address, uses_tls};
}

BrokerList::BrokerList(Setup& setup)
    : tls_(setup.service<TlsProvider>(property::tls)),
      time_limit_(read_time_limit(setup)),
      request_(read_connect_request(setup)),
      versions_(read_versions(setup)) {
  try {
    const std::string uris = setup.text(property::brokers);
    for (std::size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
      end = uris.find(',', begin);
      const Broker& broker = brokers_.emplace_back(parse_uri(trim(std::string_view(uris).substr(begin, end - begin))));
      if (broker.uses_tls != brokers_.front().uses_tls) throw Error("all URIs must have the same scheme");
      if (tls_ && !broker.uses_tls) throw Error("an SSL Context Service is set, so it must begin with ssl://");
    }
  } catch (const Error& error) {
    setup.refuse(property::brokers, error.what());
  }
}

std::string BrokerList::text() const {
  std::string text;
  for (const Broker& broker : brokers_) text.append(text.empty() ? "" : ",").append(broker.uri);
  return text;
}

std::unique_ptr<Connection> BrokerList::connect_to(const Broker& broker, Network& network, const std::stop_token& stop,
                                                   const std::function<void()>& on_doubt) const {
  net::ClientOptions options{.address = broker.address, .timeout = time_limit_};
  try {
    if (broker.uses_tls) options.tls = net::client_context(tls_ ? tls_->load() : net::TlsSettings());
  } catch (const Error& error) {
    throw Outage("cannot set up TLS for {}: {}", broker.uri, error.what());
  }

  ConnectRequest request = request_;
  for (auto version = versions_.begin();; ++version) {
    request.version = *version;
    const bool is_last = *version == versions_.back();
    auto connection = std::make_unique<Connection>(broker.uri, options, network, stop);
    try {
      if (connection->log_in(request, stop).code == 0) return connection;
    } catch (const ConnectionClosed&) {
      if (on_doubt) on_doubt();
      // A broker that does not know MQTT 5 may close the connection without an answer.
      if (is_last || *version != Version::v5) throw;
      continue;
    } catch (const Exception&) {
      if (on_doubt) on_doubt();
      throw;
    }
    const std::uint8_t code = connection->answer().code;
    if (is_last || !refuses_version(*version, code)) {
      throw Outage("the broker {} refused the connection: {}", broker.uri, describe_reason(code));
    }
  }
}

std::unique_ptr<Connection> BrokerList::connect(Environment& environment, const std::stop_token& stop,
                                                const std::function<void()>& on_doubt) {
  std::string problems;
  for (std::size_t offset = 0; offset < brokers_.size(); ++offset) {
    const std::size_t index = (current_ + offset) % brokers_.size();
    try {
      std::unique_ptr<Connection> connection = connect_to(brokers_[index], environment.network(), stop, on_doubt);
      current_ = index;
      return connection;
    } catch (const Outage& outage) {
      problems.append(problems.empty() ? "" : "; ").append(outage.what());
    }
  }
  throw Outage(problems);
}

std::string new_client_id(Environment& environment) {
  const Uuid random = environment.random_uuid();
  return fmt::format("sluice{:016x}{:x}", random.high, random.low & 0xfU);
}

}  // namespace sluice::mqtt_module
