// The first use of OpenSSL's EVP interface loads its configuration and providers, which takes megabytes. Every flow
// that serves the web UI hashes a token, so MD5, SHA-1 and SHA-2 use the direct functions, which need no set-up.
#define OPENSSL_SUPPRESS_DEPRECATED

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

}  // namespace

std::string DigestValue::hexadecimal() const {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(2 * size, '\0');
  for (std::size_t i = 0; i < size; ++i) {
    text[2 * i] = digits[data[i] >> 4U];
    text[2 * i + 1] = digits[data[i] & 0x0FU];
  }
  return text;
}

std::unique_ptr<Digest> Digest::create(DigestAlgorithm algorithm) {
  using enum DigestAlgorithm;
  switch (algorithm) {
    case md2:
      return md2_digest();
    case md5:
      return std::make_unique<DirectDigest<MD5_CTX, MD5_Init, MD5_Update, MD5_Final, 16>>();
    case sha1:
      return std::make_unique<DirectDigest<SHA_CTX, SHA1_Init, SHA1_Update, SHA1_Final, 20>>();
    case sha224:
      return std::make_unique<DirectDigest<SHA256_CTX, SHA224_Init, SHA224_Update, SHA224_Final, 28>>();
    case sha256:
      return std::make_unique<DirectDigest<SHA256_CTX, SHA256_Init, SHA256_Update, SHA256_Final, 32>>();
    case sha384:
      return std::make_unique<DirectDigest<SHA512_CTX, SHA384_Init, SHA384_Update, SHA384_Final, 48>>();
    case sha512:
      return std::make_unique<DirectDigest<SHA512_CTX, SHA512_Init, SHA512_Update, SHA512_Final, 64>>();
    case sha512_224:
      return std::make_unique<EvpDigest>(EVP_sha512_224());
    case sha512_256:
      return std::make_unique<EvpDigest>(EVP_sha512_256());
    case sha3_224:
      return std::make_unique<EvpDigest>(EVP_sha3_224());
    case sha3_256:
      return std::make_unique<EvpDigest>(EVP_sha3_256());
    case sha3_384:
      return std::make_unique<EvpDigest>(EVP_sha3_384());
    case sha3_512:
      return std::make_unique<EvpDigest>(EVP_sha3_512());
    case blake2b_160:
      return blake2b_digest(20);
    case blake2b_256:
      return blake2b_digest(32);
    case blake2b_384:
      return blake2b_digest(48);
    case blake2b_512:
      break;
  }
  return blake2b_digest(64);
}

DigestValue digest_of(DigestAlgorithm algorithm, std::string_view bytes) {
  const std::unique_ptr<Digest> hash = Digest::create(algorithm);
  hash->update(bytes);
  return hash->finish();
}

}  // namespace sluice::codecs
