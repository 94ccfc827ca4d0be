#include <sluice/flows/modules/http/services/tls_protocol.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {
namespace {

using net::KeyFile;

constexpr auto key_source = "Private Key Source";
constexpr auto key_text = "Private Key";
constexpr auto key_location = "Private Key Location";
constexpr auto chain_text = "Certificate Chain";
constexpr auto chain_location = "Certificate Chain Location";
constexpr auto authorities_source = "Certificate Authorities Source";
constexpr auto authorities = "Certificate Authorities";

/// A property that holds PEM text or the path of a file of it.
struct PemProperty {
  KeyFile read() const { return is_text ? KeyFile{name, value} : KeyFile::read(name, value); }

  std::string name;
  std::string value;
  bool is_text;
};

PemProperty needed(Setup& setup, const char* name, const char* source, bool is_text) {
  if (!setup.has(name)) setup.refuse(name, fmt::format("it is required when {} is {}", source, setup.text(source)));
  return {name, setup.text(name), is_text};
}

class PemEncodedSslContextProvider final : public TlsProvider {
 public:
  explicit PemEncodedSslContextProvider(Setup& setup) : version_(read_tls_protocol(setup)) {
    if (const std::string source = setup.text(key_source); source != "UNDEFINED") {
      const bool is_text = source == "PROPERTIES";
      key_ = needed(setup, is_text ? key_text : key_location, key_source, is_text);
      chain_ = needed(setup, is_text ? chain_text : chain_location, key_source, is_text);
    }
    if (setup.text(authorities_source) == "PROPERTIES") {
      const bool is_text = setup.text(authorities).find("-----BEGIN") != std::string::npos;
      authorities_ = needed(setup, authorities, authorities_source, is_text);
    }
  }

  net::TlsSettings load() const override {
    net::TlsSettings settings{.version = version_};
    if (key_) net::load_pem_identity(settings, key_->read(), {}, chain_->read());
    if (authorities_) settings.authorities = net::pem_authorities(authorities_->read());
    return settings;
  }

 private:
  net::TlsVersion version_;
  std::optional<PemProperty> key_;
  std::optional<PemProperty> chain_;
  std::optional<PemProperty> authorities_;
};

}  // namespace

Spec pem_encoded_ssl_context_provider_spec() {
  return {
      .type = "PEMEncodedSSLContextProvider",
      .summary = "Gives TLS a key and the authorities to trust, as PEM text or files.",
      .properties =
          {
              tls_protocol_property(),
              {.name = key_source,
               .summary = "Where this end's key and certificates are. A client may have none.",
               .type = PropertyType::choice,
               .default_value = "PROPERTIES",
               .choices = {{"UNDEFINED"}, {"PROPERTIES"}, {"FILES"}},
               .dependents = {{chain_text, "PROPERTIES"}}},
              {.name = key_text, .summary = "With `PROPERTIES`: the key, not encrypted.", .is_secret = true},
              {key_location, "With `FILES`: the path of the key."},
              {chain_text, "With `PROPERTIES`: the key's certificate, and then those that vouch for it."},
              {chain_location, "With `FILES`: the path of those certificates."},
              {.name = authorities_source,
               .summary = "Whom to trust. `SYSTEM` serves for checking servers only.",
               .type = PropertyType::choice,
               .default_value = "PROPERTIES",
               .choices = {{"PROPERTIES"}, {"SYSTEM"}}},
              {authorities, "With `PROPERTIES`: the certificates to trust, as text or as a path."},
          },
      .example = R"({"Private Key Source": "FILES", "Private Key Location": "server.key", )"
                 R"("Certificate Chain Location": "server.pem", "Certificate Authorities Source": "SYSTEM"})",
      .provides = TlsProvider::kind,
      .create_service = construct_service<PemEncodedSslContextProvider>,
  };
}

}  // namespace sluice::http_module
