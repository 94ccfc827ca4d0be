#pragma once

// The property `TLS Protocol`, which every SSL context service has.

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::http_module {

PropertySpec tls_protocol_property();

/// Refuses a version older than 1.2.
net::TlsVersion read_tls_protocol(Setup& setup);

}  // namespace sluice::http_module
