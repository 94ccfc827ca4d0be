#include <optional>

#include <sluice/flows/modules/pgp/incoming_message.hpp>
#include <sluice/flows/sdk/failure_route.hpp>

namespace sluice::pgp_module {
namespace {

constexpr auto strategy = "Decryption Strategy";
constexpr auto packaged = "PACKAGED";
constexpr auto passphrase = "Passphrase";

class DecryptContentPGP final : public Plain {
 public:
  explicit DecryptContentPGP(Setup& setup)
      : passphrase_(setup.text(passphrase)),
        keyrings_(setup.service<KeyService>(public_key_service), setup.service<KeyService>(private_key_service)),
        needs_signature_(setup.has(public_key_service)),
        success_(setup.relationship("success")) {
    if (!setup.has(passphrase) && !setup.has(private_key_service)) {
      setup.refuse(passphrase, fmt::format("set this or {}", private_key_service));
    }
    if (setup.text(strategy) == packaged) {
      setup.refuse(strategy, fmt::format("{} is not supported; to check the signature, set {} here, in place of a "
                                         "VerifyContentPGP afterwards",
                                         packaged, public_key_service));
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const std::shared_ptr<Keyring> keyring = keyrings_.borrow(step);
      IncomingMessage message(*keyring, passphrase_, flowfile, step);
      const std::string cipher = message.check_decryption();
      const auto signature = needs_signature_ ? std::optional(message.check_signature()) : std::nullopt;
      message.move_into(flowfile);
      set_cipher_attributes(flowfile, cipher);
      if (signature) set_signature_attributes(flowfile, *signature);
      return success_;
    });
  }

 private:
  std::string passphrase_;
  KeyringPool keyrings_;
  bool needs_signature_;
  Relationship success_;
};

}  // namespace

Spec decrypt_content_pgp_spec() {
  return {
      .type = "DecryptContentPGP",
      .summary = "Decrypts an OpenPGP message, and can check its signature too.",
      .details =
          "The message may be binary or armored, compressed, and of any size. One that is damaged, has no integrity "
          "protection or is followed by more data goes to `failure` unchanged, and no part of its data is passed on.",
      .properties = {{.name = strategy,
                      .summary = "`DECRYPTED` gives the data. `PACKAGED` is refused: set Public Key Service instead.",
                      .type = PropertyType::choice,
                      .default_value = "DECRYPTED",
                      .choices = {{"DECRYPTED"}, {packaged}}},
                     {.name = passphrase, .summary = "For messages that are encrypted with one.", .is_secret = true},
                     private_key_service_property("For messages that are encrypted to a key.", false),
                     public_key_service_property(
                         "If set, a message must be signed by one of its keys. Otherwise signatures are not checked.",
                         false)},
      .relationships = {{"success", "Flowfiles with the data as their content."},
                        {"failure", "Flowfiles that cannot be decrypted, or that fail a check."}},
      .writes = attribute_specs({AttributeGroup::literal_data, AttributeGroup::cipher, AttributeGroup::signature}),
      .example = R"({"Private Key Service": "private_keys"})",
      .create = construct<DecryptContentPGP>,
  };
}

}  // namespace sluice::pgp_module
