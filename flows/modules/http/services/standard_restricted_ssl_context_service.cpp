#include <sluice/flows/sdk/spec.hpp>

namespace sluice::http_module {

Spec standard_ssl_context_service_spec();

Spec standard_restricted_ssl_context_service_spec() {
  Spec spec = standard_ssl_context_service_spec();
  spec.type = "StandardRestrictedSSLContextService";
  spec.summary = "The same as StandardSSLContextService, which allows no old version of TLS either.";
  spec.nifi.predecessors.clear();
  return spec;
}

}  // namespace sluice::http_module
