#pragma once

// Smart pointers for OpenSSL's objects, and the reading and writing of PEM text.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>

namespace sluice::net {

template <auto release>
struct Release {
  template <class Object>
  void operator()(Object* object) const {
    release(object);
  }
};

using Bio = std::unique_ptr<BIO, Release<BIO_free>>;
using Certificate = std::unique_ptr<X509, Release<X509_free>>;
using PrivateKey = std::unique_ptr<EVP_PKEY, Release<EVP_PKEY_free>>;

/// Takes the first reason off this thread's list of errors, and clears the list.
inline std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason is given";
}

inline Bio bio_over(std::string_view bytes) {
  return Bio(BIO_new_mem_buf(bytes.empty() ? "" : bytes.data(), static_cast<int>(bytes.size())));
}

/// What `write` puts into the BIO that it is given.
template <class Write>
std::string bio_text(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  write(bio.get());
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

inline std::vector<Certificate> read_certificates(std::string_view pem) {
  std::vector<Certificate> certificates;
  const Bio bio = bio_over(pem);
  while (X509* next = PEM_read_bio_X509_AUX(bio.get(), nullptr, nullptr, nullptr)) certificates.emplace_back(next);
  ERR_clear_error();
  return certificates;
}

/// Null if there is none that the password opens. With no password at all, OpenSSL would ask at the terminal.
inline PrivateKey read_private_key(std::string_view pem, std::string password = {}) {
  return PrivateKey(PEM_read_bio_PrivateKey(bio_over(pem).get(), nullptr, nullptr, password.data()));
}

}  // namespace sluice::net
