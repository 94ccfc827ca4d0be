#include <sluice/flows/modules/pgp/key_service.hpp>

namespace sluice::pgp_module {
namespace {

constexpr auto public_kind = "PGP public key service";
constexpr auto private_kind = "PGP private key service";

constexpr auto keyring_file = "Keyring File";
constexpr auto keyring = "Keyring";
constexpr auto key_password = "Key Password";

constexpr auto when_read =
    "Each processor reads the keys for its first flowfile, so restart the flow after you change the file. While the "
    "keys cannot be read, flowfiles wait in their queue.";

}  // namespace

PropertySpec public_key_service_property(std::string summary, bool required) {
  return {.name = public_key_service,
          .summary = std::move(summary),
          .type = PropertyType::service,
          .required = required,
          .service = public_kind};
}

PropertySpec private_key_service_property(std::string summary, bool required) {
  return {.name = private_key_service,
          .summary = std::move(summary),
          .type = PropertyType::service,
          .required = required,
          .service = private_kind};
}

KeyService::KeyService(Setup& setup) : text_(setup.text(keyring)) {
  if (setup.spec().provides == private_kind) password_ = setup.text(key_password);
  try {
    if (!setup.has(keyring_file) && !setup.has(keyring)) throw Error("set this or {}", keyring);
    path_ = named_path(setup.text(keyring_file));
  } catch (const Error& error) {
    setup.refuse(keyring_file, error.what());
  }
}

std::vector<std::string> KeyService::keyrings(FileSystem& files) const {
  std::vector<std::string> all;
  if (!path_.empty()) all.push_back(read_named_file(files, path_));
  if (!text_.empty()) all.push_back(text_);
  return all;
}

Spec standard_pgp_public_key_service_spec() {
  return {
      .type = "StandardPGPPublicKeyService",
      .summary = "Holds the OpenPGP public keys of recipients and signers.",
      .details = when_read,
      .properties = {{.name = keyring_file,
                      .summary = "A file of keys, binary or armored, as `gpg --export` writes it.",
                      .expressions = Expressions::environment},
                     {.name = keyring, .summary = "Armored keys, in place of those of the file or besides them."}},
      .example = R"({"Keyring File": "partners.asc"})",
      .provides = public_kind,
      .create_service = construct_service<KeyService>,
  };
}

Spec standard_pgp_private_key_service_spec() {
  return {
      .type = "StandardPGPPrivateKeyService",
      .summary = "Holds OpenPGP private keys, to decrypt and to sign.",
      .details = when_read,
      .properties = {{.name = keyring_file,
                      .summary = "A file of keys, binary or armored, as `gpg --export-secret-keys` writes it.",
                      .expressions = Expressions::environment},
                     {.name = keyring,
                      .summary = "Armored keys, in place of those of the file or besides them.",
                      .is_secret = true},
                     {.name = key_password,
                      .summary = "The passphrase of the keys, if they have one.",
                      .is_secret = true}},
      .example = R"({"Keyring File": "private.asc"})",
      .provides = private_kind,
      .create_service = construct_service<KeyService>,
  };
}

}  // namespace sluice::pgp_module
