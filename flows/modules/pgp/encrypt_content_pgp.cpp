#include <sluice/flows/modules/pgp/keyring.hpp>
#include <sluice/flows/modules/pgp/message_attributes.hpp>
#include <sluice/flows/sdk/failure_route.hpp>

namespace sluice::pgp_module {
namespace {

constexpr auto algorithm = "Symmetric-Key Algorithm";
constexpr auto passphrase = "Passphrase";
constexpr auto key_search = "Public Key Search";

/// How many bytes are hashed to make a key from the passphrase, for each flowfile.
constexpr std::size_t passphrase_work_bytes = std::size_t{8} << 20U;

/// Whether it starts with a one-pass signature packet of version 3, followed by a packet of literal data.
bool is_signed_message(const Content& content) {
  constexpr std::size_t packet_bytes = 15;
  const std::string start = content.part(0, packet_bytes + 1).text();
  if (start.size() <= packet_bytes) return false;
  const auto next_tag = static_cast<unsigned char>(start.back());
  return (start.starts_with("\xC4\x0D\x03") || start.starts_with("\x90\x0D\x03")) &&
         (next_tag == 0xCB || (next_tag & 0xFCU) == 0xAC);
}

class EncryptContentPGP final : public Plain {
 public:
  explicit EncryptContentPGP(Setup& setup)
      : key_bits_(setup.text(algorithm).substr(std::string_view("AES_").size())),
        is_armored_(is_armored(setup)),
        passphrase_(setup.text(passphrase)),
        has_recipient_(setup.has(public_key_service)),
        search_(setup.expression(key_search)),
        keyrings_(setup.service<KeyService>(public_key_service), nullptr),
        success_(setup.relationship("success")) {
    if (!setup.has(passphrase) && !has_recipient_) {
      setup.refuse(passphrase, fmt::format("set this or {}", public_key_service));
    }
    if (setup.has(key_search) != has_recipient_) {
      setup.refuse(key_search, fmt::format("set both this and {}, or neither", public_key_service));
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const std::string cipher = "AES" + key_bits_;
      flowfile.set_content(encrypt(flowfile, cipher, step));
      flowfile.set("pgp.symmetric.key.algorithm", "AES_" + key_bits_);
      flowfile.set("pgp.symmetric.key.algorithm.key.size", key_bits_);
      set_cipher_attributes(flowfile, cipher);
      set_encoding_attributes(flowfile, is_armored_);
      return success_;
    });
  }

 private:
  Content encrypt(const FlowFile& flowfile, const std::string& cipher, Step& step) const {
    const std::shared_ptr<Keyring> keyring = keyrings_.borrow(step);
    ContentStreams streams(flowfile, step);
    rnp_op_encrypt_t operation = nullptr;
    check_result(rnp_op_encrypt_create(&operation, keyring->rnp(), streams.input(), streams.output()));
    const Handle<rnp_op_encrypt_st, rnp_op_encrypt_destroy> owner(operation);
    check_result(rnp_op_encrypt_set_cipher(operation, cipher.c_str()));
    check_result(rnp_op_encrypt_set_aead(operation, "None"));
    check_result(rnp_op_encrypt_set_compression(operation, "Uncompressed", 0));
    check_result(rnp_op_encrypt_set_armor(operation, is_armored_));
    check_result(rnp_op_encrypt_set_file_name(operation, flowfile.get("filename").text().c_str()));
    check_result(rnp_op_encrypt_set_file_mtime(operation, seconds_now()));
    if (is_signed_message(flowfile.content())) check_result(rnp_op_encrypt_set_flags(operation, RNP_ENCRYPT_NOWRAP));
    if (has_recipient_) {
      check_result(rnp_op_encrypt_add_recipient(operation, keyring->find(search_.text(flowfile), "encrypt").get()));
    }
    if (!passphrase_.empty()) {
      check_result(
          rnp_op_encrypt_add_password(operation, passphrase_.c_str(), "SHA256", passphrase_work_bytes, cipher.c_str()));
    }
    const rnp_result_t result = rnp_op_encrypt_execute(operation);
    streams.rethrow();
    check_result(result, "the content cannot be encrypted");
    return streams.finish();
  }

  std::string key_bits_;
  bool is_armored_;
  std::string passphrase_;
  bool has_recipient_;
  Expression search_;
  KeyringPool keyrings_;
  Relationship success_;
};

}  // namespace

Spec encrypt_content_pgp_spec() {
  return {
      .type = "EncryptContentPGP",
      .summary = "Encrypts content as an OpenPGP message, to a public key, with a passphrase, or both.",
      .details =
          "The content is streamed, and the message has integrity protection. A binary message from SignContentPGP "
          "becomes one message that is signed and encrypted.",
      .properties = {{.name = algorithm,
                      .summary = "The cipher.",
                      .type = PropertyType::choice,
                      .default_value = "AES_256",
                      .choices = {{"AES_128"}, {"AES_192"}, {"AES_256"}}},
                     file_encoding_property(),
                     {.name = passphrase, .summary = "Whoever knows it can decrypt the message.", .is_secret = true},
                     public_key_service_property("The keys of the recipients.", false),
                     {.name = key_search,
                      .summary = "The recipient: a key ID of 16 digits, a fingerprint, a mail address, or a part of a "
                                 "user ID. It must fit exactly one key that is neither expired nor revoked.",
                      .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Flowfiles with the message as their content."},
                        {"failure", "Flowfiles for which there is no key."}},
      .writes = attribute_specs({AttributeGroup::cipher, AttributeGroup::encoding},
                                {{"pgp.symmetric.key.algorithm", "Such as `AES_256`."},
                                 {"pgp.symmetric.key.algorithm.key.size", "In bits."}}),
      .example = R"({"Public Key Service": "public_keys", "Public Key Search": "orders@example.com"})",
      .create = construct<EncryptContentPGP>,
  };
}

}  // namespace sluice::pgp_module
