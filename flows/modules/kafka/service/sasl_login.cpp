#include <algorithm>

#include <sluice/flows/modules/kafka/client/errors.hpp>
#include <sluice/flows/modules/kafka/service/jaas_config.hpp>
#include <sluice/flows/modules/kafka/service/sasl_login.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

constexpr auto mechanism_property = "SASL Mechanism";
constexpr auto user_property = "SASL Username";
constexpr auto password_property = "SASL Password";
constexpr auto jaas_property = "sasl.jaas.config";
constexpr auto kerberos_user_property = "Kerberos User Service";
constexpr auto kerberos_service_property = "Kerberos Service Name";
constexpr auto token_provider_property = "OAuth2 Access Token Provider Service";

// Dynamic properties.
constexpr auto endpoint_property = "sasl.oauthbearer.token.endpoint.url";
constexpr auto scope_property = "sasl.oauthbearer.scope";
constexpr auto handler_property = "sasl.login.callback.handler.class";
constexpr std::string_view extension_prefix = "sasl_extension_";

constexpr std::string_view oauth = "OAUTHBEARER";
constexpr std::string_view kerberos = "GSSAPI";

constexpr auto kerberos_advice =
    "Kerberos takes its ticket from the system: run kinit, or name a keytab in the environment variable "
    "KRB5_CLIENT_KTNAME, and remove this property";

}  // namespace

bool is_sasl_property(std::string_view name) {
  return name == endpoint_property || name == scope_property || name == handler_property ||
         name.starts_with(extension_prefix);
}

std::vector<PropertySpec> SaslLogin::properties() {
  return {
      {.name = mechanism_property,
       .summary = "How to sign in, with a protocol that has SASL.",
       .type = PropertyType::choice,
       .default_value = "GSSAPI",
       .choices = {{"GSSAPI"}, {"PLAIN"}, {"SCRAM-SHA-256"}, {"SCRAM-SHA-512"}, {"OAUTHBEARER"}},
       .dependents = {{kerberos_user_property, "GSSAPI", true},
                      {kerberos_service_property, "GSSAPI", true},
                      {token_provider_property, "OAUTHBEARER", true}}},
      {.name = user_property,
       .summary = "The user for `PLAIN` and SCRAM, or the client's id for `OAUTHBEARER`.",
       .expressions = Expressions::environment},
      {.name = password_property,
       .summary = "The user's password, or the client's secret.",
       .expressions = Expressions::environment,
       .is_secret = true},
      {.name = jaas_property,
       .summary = "In place of those two: the login as Java's client takes it, with `username` and `password`, or with "
                  "`clientId`, `clientSecret`, `scope` and `extension_NAME`.",
       .expressions = Expressions::environment,
       .is_secret = true},
      {token_provider_property, "Refused if set: see `OAUTHBEARER` above."},
      {kerberos_user_property, "Refused if set: see `GSSAPI` above."},
      {.name = kerberos_service_property,
       .summary = "For `GSSAPI`: the first part of the brokers' principals, usually `kafka`.",
       .expressions = Expressions::environment},
  };
}

SaslLogin::SaslLogin(Setup& setup)
    : mechanism_(setup.text(mechanism_property)),
      user_(setup.text(user_property)),
      password_(setup.text(password_property)),
      kerberos_service_(setup.text(kerberos_service_property)) {
  if (setup.has(kerberos_user_property)) setup.refuse(kerberos_user_property, kerberos_advice);
  if (setup.has(token_provider_property)) {
    setup.refuse(token_provider_property,
                 fmt::format("give the provider's URL in a property {}, and the client's id and secret in {} and {}",
                             endpoint_property, user_property, password_property));
  }

  if (mechanism_ == kerberos) {
    if (setup.has(jaas_property)) setup.refuse(jaas_property, kerberos_advice);
    if (setup.has(user_property)) {
      setup.refuse(user_property,
                   "GSSAPI, the default SASL Mechanism, takes no user: choose PLAIN or a SCRAM mechanism");
    } else if (kerberos_service_.empty()) {
      setup.refuse(kerberos_service_property, "GSSAPI needs it; it is usually kafka");
    }
  } else if (setup.has(jaas_property)) {
    read_jaas_config(setup);
  } else {
    if (user_.empty()) setup.refuse(user_property, fmt::format("{} needs it", mechanism_));
    if (password_.empty()) setup.refuse(password_property, fmt::format("{} needs it", mechanism_));
  }
  if (const std::string defect = scram_defect(); mechanism_.starts_with("SCRAM") && !defect.empty())
    setup.warn(mechanism_property, defect);

  if (mechanism_ == oauth) {
    read_token_endpoint(setup);
    return;
  }
  for (const std::string& name : setup.dynamic_names()) {
    if (is_sasl_property(name)) setup.refuse(name, "it applies only to the SASL Mechanism OAUTHBEARER");
  }
}

void SaslLogin::read_jaas_config(Setup& setup) {
  const bool is_oauth = mechanism_ == oauth;
  const std::string_view module = is_oauth                ? "OAuthBearerLoginModule"
                                  : mechanism_ == "PLAIN" ? "PlainLoginModule"
                                                          : "ScramLoginModule";
  const std::string_view user_option = is_oauth ? "clientId" : "username";
  const std::string_view password_option = is_oauth ? "clientSecret" : "password";
  constexpr std::string_view extension_option = "extension_";
  try {
    if (setup.has(user_property) || setup.has(password_property))
      throw Error("give either this, or {} and {}", user_property, password_property);
    const JaasConfig jaas = JaasConfig::parse(setup.text(jaas_property));
    if (jaas.module != module) throw Error("the SASL Mechanism {} needs the {}", mechanism_, module);
    for (const auto& [name, value] : jaas.options) {
      if (name == user_option) {
        user_ = value;
      } else if (name == password_option) {
        password_ = value;
      } else if (is_oauth && name == "scope") {
        endpoint_.scope = value;
      } else if (is_oauth && name.starts_with(extension_option)) {
        endpoint_.extensions.emplace_back(name.substr(extension_option.size()), value);
      } else if (name == "tokenauth") {
        if (!equals_ignoring_case(value, "false")) throw Error("librdkafka cannot sign in with a delegation token");
      } else if (name != "serviceName") {
        // A mistyped password can end up in an option's name, so that is not quoted.
        throw Error("it has an option that the {} does not take here", module);
      }
    }
    if (user_.empty() || password_.empty()) throw Error("it needs the options {} and {}", user_option, password_option);
  } catch (const Error& error) {
    setup.refuse(jaas_property, error.what());
  }
}

void SaslLogin::read_token_endpoint(Setup& setup) {
  endpoint_.client_id = user_;
  endpoint_.client_secret = password_;
  endpoint_.url = setup.text(endpoint_property);
  if (setup.has(scope_property)) endpoint_.scope = setup.text(scope_property);
  for (const std::string& name : setup.dynamic_names()) {
    if (name.starts_with(extension_prefix))
      endpoint_.extensions.emplace_back(name.substr(extension_prefix.size()), setup.text(name));
  }
  if (setup.has(handler_property) && !setup.text(handler_property).ends_with(".OAuthBearerLoginCallbackHandler"))
    setup.refuse(handler_property, "Java's classes cannot be loaded; tokens come from the client credentials grant");

  if (endpoint_.url.empty()) {
    setup.refuse(mechanism_property, fmt::format("OAUTHBEARER needs a property {}", endpoint_property));
    return;
  }
  try {
    const std::string origin = http::Url(endpoint_.url).origin;
    constexpr std::string_view plain_scheme = "http://";
    if (origin.starts_with(plain_scheme) && !net::is_loopback(net::host_in(origin.substr(plain_scheme.size()))))
      setup.warn(endpoint_property, "the client's secret will cross the network in the clear; use https");
  } catch (const Error& error) {
    setup.refuse(endpoint_property, error.what());
  }
}

void SaslLogin::warn_of_unused(Setup& setup) {
  std::vector<std::string> names = setup.dynamic_names();
  std::erase_if(names, [](const std::string& name) { return !is_sasl_property(name); });
  names.insert(names.end(),
               {user_property, password_property, jaas_property, kerberos_user_property, token_provider_property});
  for (const std::string& name : names) {
    if (setup.has(name))
      setup.warn(name, "it has no effect unless the Security Protocol is SASL_SSL or SASL_PLAINTEXT");
  }
}

void SaslLogin::apply_to(ClientConfig& config, const net::TlsSettings& tls) const {
  config.set("sasl.mechanism", mechanism_);
  if (mechanism_ == kerberos) {
    config.set("sasl.kerberos.service.name", kerberos_service_);
    // Otherwise librdkafka runs kinit through a shell, every minute.
    config.set("sasl.kerberos.min.time.before.relogin", "0");
  } else if (mechanism_ == oauth) {
    config.fetch_token = [endpoint = endpoint_, tls](const std::stop_token& stop) { return endpoint.fetch(tls, stop); };
  } else {
    config.set("sasl.username", user_);
    config.set("sasl.password", password_);
  }
}

}  // namespace sluice::kafka_module
