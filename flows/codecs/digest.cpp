// The first use of OpenSSL's EVP interface loads its configuration and providers, which takes megabytes. Every flow
// that serves the web UI hashes a token, so MD5, SHA-1 and SHA-2 use the direct functions, which need no set-up.
#define OPENSSL_SUPPRESS_DEPRECATED

#include <concepts>
#include <utility>

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/sha.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/codecs/blake2b.hpp>
#include <sluice/flows/codecs/digest.hpp>
#include <sluice/flows/codecs/md2.hpp>

namespace sluice::codecs {
namespace {

template <class Context, auto start, auto add, auto end, std::size_t size>
class DirectDigest final : public Digest {
 public:
  DirectDigest() { start(&context_); }

  void update(std::string_view bytes) override { add(&context_, bytes.data(), bytes.size()); }

  DigestValue finish() override {
    DigestValue value{.size = size};
    end(value.data.data(), &context_);
    return value;
  }

 private:
  Context context_{};
};

class EvpDigest final : public Digest {
 public:
  explicit EvpDigest(const EVP_MD* type) : type_(type) { require(context_ ? EVP_DigestInit(context_.get(), type) : 0); }

  void update(std::string_view bytes) override {
    require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  }

  DigestValue finish() override {
    DigestValue value{.size = static_cast<std::size_t>(EVP_MD_get_size(type_))};
    require(EVP_DigestFinal(context_.get(), value.data.data(), nullptr));
    return value;
  }

 private:
  void require(int result) const {
    if (result == 1) return;
    ERR_clear_error();
    throw Outage("this system does not offer {}: check the configuration of OpenSSL", EVP_MD_get0_name(type_));
  }

  const EVP_MD* type_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

/// OpenSSL would look the algorithm up again, under a lock, for each digest.
template <const EVP_MD* (*type)()>
std::unique_ptr<Digest> evp_digest() {
  static const EVP_MD* const fetched = EVP_MD_fetch(nullptr, EVP_MD_get0_name(type()), nullptr);
  return std::make_unique<EvpDigest>(fetched != nullptr ? fetched : type());
}

/// Passes a new digest to `use`: a DirectDigest, or for the other algorithms a pointer to one.
template <class Use>
auto with_digest(DigestAlgorithm algorithm, const Use& use) {
  using enum DigestAlgorithm;
  switch (algorithm) {
    case md2:
      return use(md2_digest());
    case md5:
      return use(DirectDigest<MD5_CTX, MD5_Init, MD5_Update, MD5_Final, 16>());
    case sha1:
      return use(DirectDigest<SHA_CTX, SHA1_Init, SHA1_Update, SHA1_Final, 20>());
    case sha224:
      return use(DirectDigest<SHA256_CTX, SHA224_Init, SHA224_Update, SHA224_Final, 28>());
    case sha256:
      return use(DirectDigest<SHA256_CTX, SHA256_Init, SHA256_Update, SHA256_Final, 32>());
    case sha384:
      return use(DirectDigest<SHA512_CTX, SHA384_Init, SHA384_Update, SHA384_Final, 48>());
    case sha512:
      return use(DirectDigest<SHA512_CTX, SHA512_Init, SHA512_Update, SHA512_Final, 64>());
    case sha512_224:
      return use(evp_digest<EVP_sha512_224>());
    case sha512_256:
      return use(evp_digest<EVP_sha512_256>());
    case sha3_224:
      return use(evp_digest<EVP_sha3_224>());
    case sha3_256:
      return use(evp_digest<EVP_sha3_256>());
    case sha3_384:
      return use(evp_digest<EVP_sha3_384>());
    case sha3_512:
      return use(evp_digest<EVP_sha3_512>());
    case blake2b_160:
      return use(blake2b_digest(20));
    case blake2b_256:
      return use(blake2b_digest(32));
    case blake2b_384:
      return use(blake2b_digest(48));
    case blake2b_512:
      break;
  }
  return use(blake2b_digest(64));
}

DigestValue hash_with(Digest& digest, std::string_view bytes, std::string_view more) {
  digest.update(bytes);
  if (!more.empty()) digest.update(more);
  return digest.finish();
}

}  // namespace

std::string_view DigestValue::hexadecimal(Text& buffer) const {
  constexpr std::string_view digits = "0123456789abcdef";
  for (std::size_t i = 0; i < size; ++i) {
    buffer[2 * i] = digits[data[i] >> 4U];
    buffer[2 * i + 1] = digits[data[i] & 0x0FU];
  }
  return {buffer.data(), 2 * size};
}

std::string DigestValue::hexadecimal() const {
  Text buffer;
  return std::string(hexadecimal(buffer));
}

std::unique_ptr<Digest> Digest::create(DigestAlgorithm algorithm) {
  return with_digest(algorithm, []<class Made>(Made made) -> std::unique_ptr<Digest> {
    if constexpr (std::derived_from<Made, Digest>) {
      return std::make_unique<Made>(std::move(made));
    } else {
      return made;
    }
  });
}

DigestValue digest_of(DigestAlgorithm algorithm, std::string_view bytes, std::string_view more) {
  return with_digest(algorithm, [&]<class Made>(Made made) {
    if constexpr (std::derived_from<Made, Digest>) {
      return hash_with(made, bytes, more);
    } else {
      return hash_with(*made, bytes, more);
    }
  });
}

}  // namespace sluice::codecs
