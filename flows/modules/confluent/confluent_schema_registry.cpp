#include <algorithm>

#include <sluice/flows/modules/confluent/schema_cache.hpp>
#include <sluice/flows/sdk/records/schema_access.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::confluent_module {
namespace {

constexpr auto urls_property = "Schema Registry URLs";
constexpr auto tls_property = "SSL Context Service";
constexpr auto timeout_property = "Communications Timeout";
constexpr auto size_property = "Cache Size";
constexpr auto expiration_property = "Cache Expiration";
constexpr auto authentication_property = "Authentication Type";
constexpr auto user_property = "Username";
constexpr auto password_property = "Password";
constexpr std::string_view header_prefix = "request.header.";

std::vector<http::Url> read_urls(Setup& setup) {
  std::vector<http::Url> urls;
  const std::string list = setup.text(urls_property);
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    try {
      const http::Url& url = urls.emplace_back(std::string(trim(std::string_view(list).substr(start, end - start))));
      if (url.without_user.find_first_of("?#") != std::string::npos) throw Error("a URL cannot have a ? or a #");
      if (setup.has(tls_property) && !url.origin.starts_with("https:")) {
        throw Error("with an {}, each URL must begin with https://", tls_property);
      }
    } catch (const Error& error) {
      setup.refuse(urls_property, error.what());
    }
  }
  return urls;
}

http::Headers read_headers(Setup& setup) {
  http::Headers headers;
  for (const std::string& name : setup.dynamic_names()) {
    try {
      if (!name.starts_with(header_prefix)) {
        throw Error("there is no such property; one that is a header has a name such as {}X-Team", header_prefix);
      }
      const http::Header& header =
          headers.emplace_back(http::Header{name.substr(header_prefix.size()), setup.text(name)});
      http::check_header(header);
      if (http::is_framing(header.name)) throw Error("that header cannot be set");
    } catch (const Error& error) {
      setup.refuse(name, error.what());
    }
  }
  if (http::find_header(headers, "Accept") == nullptr) {
    headers.push_back({"Accept", "application/vnd.schemaregistry.v1+json, application/json"});
  }
  return headers;
}

http::ClientOptions read_client_options(Setup& setup) {
  const Duration timeout = setup.duration(timeout_property);
  if (timeout <= Duration()) setup.refuse(timeout_property, "it must be more than zero");
  const bool logs_in = setup.text(authentication_property) == "BASIC";
  for (const char* property : {user_property, password_property}) {
    if (logs_in && !setup.has(property)) setup.refuse(property, "it is needed for basic authentication");
    if (!logs_in && setup.has(property)) {
      setup.refuse(property, fmt::format("to use it, set {} to BASIC", authentication_property));
    }
  }
  if (setup.text(user_property).find(':') != std::string::npos) setup.refuse(user_property, "it cannot have a colon");
  return {.connect_timeout = timeout,
          .read_timeout = timeout,
          .write_timeout = timeout,
          .follows_redirects = false,
          .user = setup.text(user_property),
          .password = setup.text(password_property)};
}

class ConfluentSchemaRegistry final : public records::SchemaRegistry {
 public:
  explicit ConfluentSchemaRegistry(Setup& setup)
      : settings_{read_urls(setup), read_headers(setup), read_client_options(setup),
                  setup.service<TlsProvider>(tls_property)},
        cache_(static_cast<std::size_t>(setup.integer(size_property)), setup.duration(expiration_property)) {}

  void start(Environment& environment) override {
    settings_.client.network = &environment.network();
    if (!is_confined_) cache_.start(settings_);
  }
  void stop() override { cache_.stop(); }
  std::string trouble() const override { return cache_.trouble(); }

  bool confine_to(const TestDirectory& /*directory*/) override {
    is_confined_ = true;
    return false;
  }

  bool has_versions() const override { return true; }
  records::SchemaPtr find(std::string_view name) const override { return resolve({.name = std::string(name)}); }

  records::SchemaPtr resolve(const records::SchemaReference& reference) const override {
    if (is_confined_) throw Outage("a test reaches no schema registry, unless it names the service as \"live\"");
    return cache_.find(reference);
  }

 private:
  RegistrySettings settings_;
  mutable SchemaCache cache_;
  bool is_confined_ = false;
};

constexpr auto details =
    "A schema's name is its subject, such as `orders-value`. Readers and writers find a schema by `Schema Name` and "
    "`Schema Version`, or by the id in a reference: see ConfluentEncodedSchemaReferenceReader. It must be in Avro, "
    "and may use the types of other subjects. Protobuf and JSON Schema are not supported, and schemas are never "
    "registered.\n\n"
    "A schema that is no record, such as the `\"string\"` or `\"long\"` of many keys, is read and written as a record "
    "with the one field `value`. NiFi refuses those. A schema of just `\"bytes\"` or `\"null\"` is not supported.\n\n"
    "| The registry | What happens |\n"
    "|---|---|\n"
    "| is down, slow, or refuses the user | A schema that is in the cache is used, even if it has expired. Work that "
    "needs any other waits, as in any outage, and no flowfile fails. `--once` gives up after about five seconds |\n"
    "| has no such id, subject or version | That flowfile or message fails. The answer is remembered for 30 seconds, "
    "or for `Cache Expiration` if that is shorter. "
    "After 100 such answers, 50 more schemas are asked for each second |\n\n"
    "In NiFi, a registry that is down fails the flowfile. `sluice test` reaches the registry only if the test names "
    "this service as `live`.";

}  // namespace

Spec confluent_schema_registry_spec() {
  return {
      .type = "ConfluentSchemaRegistry",
      .summary = "Finds Avro schemas in a Confluent Schema Registry, by subject and version or by id.",
      .details = details,
      .properties =
          {{.name = urls_property,
            .summary = "Separated by commas. They are tried in order, but one that has lately failed is last.",
            .default_value = "http://localhost:8081",
            .expressions = Expressions::environment,
            .may_hold_secret = true},
           {.name = tls_property,
            .summary =
                "For https: whom to trust, and a client certificate. Without it, the system's authorities are trusted.",
            .type = PropertyType::service,
            .service = TlsProvider::kind},
           {timeout_property, "How long to wait for an answer from one URL.", PropertyType::duration, "30 secs"},
           {.name = size_property,
            .summary = "How many schemas are remembered.",
            .type = PropertyType::integer,
            .default_value = "1000",
            .minimum = 0},
           {expiration_property,
            "After this time a schema is asked for again, so that a subject's new version is found.",
            PropertyType::duration, "1 hour"},
           {.name = authentication_property,
            .summary = "`BASIC` sends the user and the password with each request.",
            .type = PropertyType::choice,
            .default_value = "NONE",
            .choices = {{"BASIC"}, {"NONE"}},
            .dependents = {{user_property, "BASIC", true}, {password_property, "BASIC", true}}},
           {user_property, "For `BASIC`: the user, or the API key."},
           {.name = password_property, .summary = "For `BASIC`: the password, or the API secret.", .is_secret = true}},
      .dynamic_properties = PropertySpec{.name = "`request.header.` and the name of a header",
                                         .summary = "The value of that header in each request.",
                                         .is_secret = true},
      .example = R"({"Schema Registry URLs": "https://registry-1.example:8081, https://registry-2.example:8081"})",
      .provides = records::SchemaRegistry::kind,
      .create_service = construct_service<ConfluentSchemaRegistry>,
      .nifi = {.old_keys = {{"url", urls_property},
                            {"ssl-context", tls_property},
                            {"timeout", timeout_property},
                            {"cache-size", size_property},
                            {"cache-expiration", expiration_property},
                            {"authentication-type", authentication_property},
                            {"username", user_property},
                            {"password", password_property}},
               .companion_secrets = {{password_property, user_property}},
               .has_header_properties = true},
  };
}

}  // namespace sluice::confluent_module
