#include <openssl/pkcs12.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/key_files.hpp>
#include <sluice/flows/net/openssl.hpp>
#include <sluice/flows/os/file_system.hpp>

namespace sluice::net {
namespace {

constexpr ByteSize max_file_size = mebibytes(16);

struct Store {
  PrivateKey key;
  std::vector<Certificate> certificates;  ///< the key's own first
};

std::string pem_of(const std::vector<Certificate>& certificates) {
  return bio_text([&](BIO* bio) {
    for (const Certificate& certificate : certificates) PEM_write_bio_X509(bio, certificate.get());
  });
}

Store open_pkcs12(const KeyFile& file, const std::string& password) {
  if (file.bytes.starts_with("\xfe\xed\xfe\xed")) throw Error("{}: {}", file.name, conversion_advice("FILE", "JKS"));
  ERR_clear_error();
  const std::unique_ptr<PKCS12, Release<PKCS12_free>> bundle(d2i_PKCS12_bio(bio_over(file.bytes).get(), nullptr));
  if (!bundle) throw Error("{} is not a PKCS12 file; if it is text, set its type to PEM", file.name);

  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(bundle.get(), password.c_str(), &key, &own, &others) != 1) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
      throw Error("{} does not open with the password given", file.name);
    }
    throw Error("{} cannot be read ({}); if old software made it, unpack it with `openssl pkcs12 -legacy`", file.name,
                openssl_reason());
  }
  Store store{PrivateKey(key)};
  if (own != nullptr) store.certificates.emplace_back(own);
  while (X509* next = sk_X509_shift(others)) store.certificates.emplace_back(next);
  sk_X509_free(others);
  return store;
}

void load_identity(TlsSettings& settings, const Store& store, const KeyFile& key, const KeyFile& chain) {
  if (!store.key) throw Error("{} has no private key, or one that needs another password", key.name);
  if (store.certificates.empty()) throw Error("{} has no certificate", chain.name);
  if (X509_check_private_key(store.certificates.front().get(), store.key.get()) != 1) {
    throw Error("the first certificate of {} is not for the key of {}", chain.name, key.name);
  }
  settings.key = bio_text(
      [&](BIO* bio) { PEM_write_bio_PrivateKey(bio, store.key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
  settings.chain = pem_of(store.certificates);
}

std::string authorities(const std::vector<Certificate>& certificates, const KeyFile& file) {
  if (certificates.empty()) throw Error("{} has no certificate", file.name);
  return pem_of(certificates);
}

}  // namespace

KeyFile KeyFile::read(const std::string& property, const std::string& path) {
  // It may be a key, pasted in the wrong place.
  if (path.find("-----BEGIN") != std::string::npos)
    throw Error("{} takes the path of a file, and not its text", property);
  KeyFile file{fmt::format("{} ({})", property, printable(path))};
  const std::unique_ptr<File> source = FileSystem().open(path, OpenMode::read);
  const std::uint64_t size = source->status().size;
  if (size > max_file_size.bytes)
    throw Error("{} is over {}; is it the right file?", file.name, to_text(max_file_size));
  file.bytes.resize(size);
  file.bytes.resize(source->read(0, file.bytes));
  return file;
}

void load_pem_identity(TlsSettings& settings, const KeyFile& key, const std::string& password, const KeyFile& chain) {
  load_identity(settings, {read_private_key(key.bytes, password), read_certificates(chain.bytes)}, key, chain);
}

void load_pkcs12_identity(TlsSettings& settings, const KeyFile& store, const std::string& password) {
  load_identity(settings, open_pkcs12(store, password), store, store);
}

std::string pem_authorities(const KeyFile& file) { return authorities(read_certificates(file.bytes), file); }

std::string pkcs12_authorities(const KeyFile& store, const std::string& password) {
  return authorities(open_pkcs12(store, password).certificates, store);
}

std::string conversion_advice(const std::string& path, const std::string& type) {
  return fmt::format(
      "only Java reads a {0} store; convert it with `keytool -importkeystore -srckeystore {1} -srcstoretype {0} "
      "-destkeystore {1}.p12 -deststoretype PKCS12`, and name that file with the type PKCS12",
      type, printable(path));
}

}  // namespace sluice::net
