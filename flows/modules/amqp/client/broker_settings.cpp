#include <ranges>

#include <sluice/flows/modules/amqp/client/broker_settings.hpp>
#include <sluice/flows/modules/amqp/client/frames.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

constexpr auto broker_list = "Brokers";
constexpr auto host_name = "Host Name";
constexpr auto port = "Port";
constexpr auto virtual_host_name = "Virtual Host";
constexpr auto user_name = "User Name";
constexpr auto user_password = "Password";
constexpr auto ssl_context = "SSL Context Service";
constexpr auto use_certificate = "Use Client Certificate Authentication";

std::vector<net::HostPort> brokers_of(Setup& setup) {
  if (!setup.has(broker_list)) {
    const std::int64_t number = setup.integer(port);
    if (number > UINT16_MAX) setup.refuse(port, "a port is at most 65535");
    std::string host = setup.text(host_name);
    if (host.starts_with('[')) host = net::host_in(host);
    return {{std::move(host), static_cast<std::uint16_t>(number)}};
  }
  std::vector<net::HostPort> brokers;
  const std::string list = setup.text(broker_list);
  for (const auto part : std::views::split(list, ',')) {
    const std::string_view text = trim({part.begin(), part.end()});
    if (const auto address = net::HostPort::parse(text); address && address->port != 0) {
      brokers.push_back(*address);
    } else {
      setup.refuse(broker_list, fmt::format("{} is not a host and a port, such as `rabbit:5672`", quote(text)));
    }
  }
  if (list.empty()) setup.refuse(broker_list, "it names no broker");
  return brokers;
}

}  // namespace

std::string short_string(Setup& setup, std::string_view property) {
  std::string text = setup.text(property);
  if (text.size() > longest_short_string) setup.refuse(property, "it is longer than the 255 bytes that AMQP allows");
  return text;
}

std::string header_separator_of(Setup& setup) {
  std::string text = setup.text(header_separator);
  if (text.empty() || first_character(text) != text) setup.refuse(header_separator, "it must be one character");
  return text;
}

BrokerSettings::BrokerSettings(Setup& setup)
    : brokers(brokers_of(setup)),
      virtual_host(short_string(setup, virtual_host_name)),
      user(setup.text(user_name)),
      password(setup.text(user_password)),
      signs_in_by_certificate(setup.boolean(use_certificate)),
      tls(setup.service<TlsProvider>(ssl_context)) {
  if (!signs_in_by_certificate) {
    if (setup.has(user_name) && setup.has(user_password)) return;
    setup.refuse(setup.has(user_name) ? user_password : user_name,
                 fmt::format("set both `{}` and `{}`, or else `{}`", user_name, user_password, use_certificate));
  } else if (setup.has(user_name) || setup.has(user_password)) {
    setup.refuse(use_certificate,
                 fmt::format("the certificate names the user, so remove `{}` and `{}`", user_name, user_password));
  } else if (!setup.has(ssl_context)) {
    setup.refuse(use_certificate, fmt::format("it needs an `{}` with the certificate", ssl_context));
  }
}

Spec with_broker_settings(Spec spec) {
  constexpr Expressions environment = Expressions::environment;
  spec.properties.insert(
      spec.properties.end(),
      {{.name = broker_list,
        .summary = "The nodes of one cluster, such as `a:5672,b:5672`, which are tried in that order. It takes the "
                   "place of `Host Name` and `Port`.",
        .expressions = environment},
       {.name = host_name, .summary = "The broker's host.", .default_value = "localhost", .expressions = environment},
       {.name = port,
        .summary = "The broker's port. With TLS that is usually 5671.",
        .type = PropertyType::integer,
        .default_value = "5672",
        .expressions = environment,
        .minimum = 1},
       {.name = virtual_host_name,
        .summary = "The broker's virtual host.",
        .default_value = "/",
        .expressions = environment},
       {.name = user_name, .summary = "The user to sign in as.", .expressions = environment},
       {.name = user_password, .summary = "That user's password.", .is_secret = true},
       {.name = "AMQP Version",
        .summary = "The protocol's version.",
        .type = PropertyType::choice,
        .default_value = "0.9.1",
        .choices = {{"0.9.1"}}},
       {.name = ssl_context,
        .summary =
            "Turns on TLS. The broker's certificate must be trusted and, unlike in NiFi, name the broker's host.",
        .type = PropertyType::service,
        .service = TlsProvider::kind},
       {use_certificate,
        "Whether to sign in with the certificate of the `SSL Context Service` (SASL `EXTERNAL`), and not with a "
        "password.",
        PropertyType::boolean, "false"}});
  spec.details +=
      "\n\nEach task has a connection of its own, with a heartbeat of 10 seconds. A broker that cannot be reached, "
      "refuses the user or is silent for 15 seconds is an outage.";
  NifiMapping& nifi = spec.nifi;
  nifi.old_keys.push_back({"cert-authentication", use_certificate});
  nifi.new_keys.push_back({"Username", user_name});
  nifi.new_keys.push_back({"Client Certificate Authentication Enabled", use_certificate});
  nifi.dropped_keys.push_back({"ssl-client-auth", "*"});
  nifi.companion_secrets.push_back({user_password, user_name});
  return spec;
}

}  // namespace sluice::amqp_module
