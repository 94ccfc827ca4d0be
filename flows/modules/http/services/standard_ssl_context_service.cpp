#include <sluice/flows/modules/http/services/tls_protocol.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {
namespace {

using net::KeyFile;

constexpr auto key_password = "Key Password";

/// The three properties whose names begin with `Keystore`, or with `Truststore`.
struct StoreSettings {
  StoreSettings(Setup& setup, const std::string& kind)
      : property(kind + " Filename"),
        path(setup.text(property)),
        password(setup.text(kind + " Password")),
        type(setup.text(kind + " Type")) {
    if (setup.has(property) && path.empty()) setup.refuse(property, "it must not be empty");
    if (!path.empty() && (type == "JKS" || type == "BCFKS")) {
      setup.refuse(kind + " Type", net::conversion_advice(path, type));
    }
  }

  KeyFile read() const { return KeyFile::read(property, path); }

  std::string property;
  std::string path;
  std::string password;
  std::string type;
};

class StandardSslContextService final : public TlsProvider {
 public:
  explicit StandardSslContextService(Setup& setup)
      : keys_(setup, "Keystore"), trust_(setup, "Truststore"), version_(read_tls_protocol(setup)) {
    if (keys_.path.empty() && trust_.path.empty())
      setup.refuse("", "set Keystore Filename, Truststore Filename or both");
    const std::string password = setup.text(key_password);
    if (password.empty() || password == keys_.password) return;
    if (keys_.type == "PKCS12")
      setup.refuse(key_password, "in a PKCS12 store it must be the same as Keystore Password");
    keys_.password = password;
  }

  net::TlsSettings load() const override {
    net::TlsSettings settings{.version = version_};
    if (!keys_.path.empty()) {
      const KeyFile store = keys_.read();
      keys_.type == "PEM" ? net::load_pem_identity(settings, store, keys_.password, store)
                          : net::load_pkcs12_identity(settings, store, keys_.password);
    }
    if (!trust_.path.empty()) {
      const KeyFile store = trust_.read();
      settings.authorities =
          trust_.type == "PEM" ? net::pem_authorities(store) : net::pkcs12_authorities(store, trust_.password);
    }
    return settings;
  }

 private:
  StoreSettings keys_;
  StoreSettings trust_;
  net::TlsVersion version_;
};

PropertySpec password_property(std::string name, std::string summary) {
  return {.name = std::move(name), .summary = std::move(summary), .may_be_empty = true, .is_secret = true};
}

PropertySpec type_property(std::string name) {
  return {.name = std::move(name),
          .summary = "The file's format. JKS and BCFKS are refused, with the command that converts them.",
          .type = PropertyType::choice,
          .default_value = "PKCS12",
          .choices = {{"PKCS12"}, {"PEM"}, {"JKS"}, {"BCFKS"}}};
}

}  // namespace

Spec standard_ssl_context_service_spec() {
  return {
      .type = "StandardSSLContextService",
      .summary = "Gives TLS a key and the authorities to trust, from PKCS12 or PEM files.",
      .properties =
          {
              {.name = "Keystore Filename",
               .summary = "The file with this end's private key and certificates. A server needs one.",
               .expressions = Expressions::environment},
              password_property("Keystore Password", "Opens the keystore."),
              password_property(key_password, "Opens the key in a PEM file, if that is not `Keystore Password`."),
              type_property("Keystore Type"),
              {.name = "Truststore Filename",
               .summary = "The file with the certificates to trust. Without it a client trusts the system's.",
               .expressions = Expressions::environment},
              password_property("Truststore Password", "Opens the truststore."),
              type_property("Truststore Type"),
              tls_protocol_property(),
          },
      .example = R"({"Truststore Filename": "authority.pem", "Truststore Type": "PEM"})",
      .provides = TlsProvider::kind,
      .create_service = construct_service<StandardSslContextService>,
      .nifi = {.old_keys = {{"key-password", "Key Password"}},
               .predecessors = {{.type = "StandardRestrictedSSLContextService"}}},
  };
}

}  // namespace sluice::http_module
