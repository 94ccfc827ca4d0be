#include <sluice/flows/modules/http/services/tls_protocol.hpp>

namespace sluice::http_module {
namespace {

constexpr auto tls_protocol = "TLS Protocol";

}  // namespace

PropertySpec tls_protocol_property() {
  return {.name = tls_protocol,
          .summary = "The one version to speak. `TLS` and `SSL` allow 1.2 and later. Older versions are refused.",
          .type = PropertyType::choice,
          .default_value = "TLS",
          .choices = {{"TLS"}, {"SSL"}, {"TLSv1.3"}, {"TLSv1.2"}, {"TLSv1.1"}, {"TLSv1"}}};
}

net::TlsVersion read_tls_protocol(Setup& setup) {
  const std::string protocol = setup.text(tls_protocol);
  if (protocol == "TLSv1" || protocol == "TLSv1.1") setup.refuse(tls_protocol, "that version is not safe; choose TLS");
  if (protocol == "TLSv1.2") return net::TlsVersion::v1_2;
  return protocol == "TLSv1.3" ? net::TlsVersion::v1_3 : net::TlsVersion::any;
}

}  // namespace sluice::http_module
