#pragma once

// MD2, from RFC 1319. NiFi offers it, and OpenSSL is usually built without it.

#include <memory>

#include <sluice/flows/codecs/digest.hpp>

namespace sluice::codecs {

std::unique_ptr<Digest> md2_digest();

}  // namespace sluice::codecs
