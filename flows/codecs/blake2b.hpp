#pragma once

// BLAKE2b without a key, from RFC 7693. OpenSSL 3.0 has only the 64-byte form, and a shorter digest is not a prefix of
// that one, since the length is hashed too.

#include <cstddef>
#include <memory>

#include <sluice/flows/codecs/digest.hpp>

namespace sluice::codecs {

/// `size` is that of the digest, from 1 to 64 bytes.
std::unique_ptr<Digest> blake2b_digest(std::size_t size);

}  // namespace sluice::codecs
