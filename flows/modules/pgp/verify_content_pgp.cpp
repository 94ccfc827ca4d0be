#include <sluice/flows/modules/pgp/incoming_message.hpp>
#include <sluice/flows/sdk/failure_route.hpp>

namespace sluice::pgp_module {
namespace {

class VerifyContentPGP final : public Plain {
 public:
  explicit VerifyContentPGP(Setup& setup)
      : keyrings_(setup.service<KeyService>(public_key_service), nullptr), success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const std::shared_ptr<Keyring> keyring = keyrings_.borrow(step);
      IncomingMessage message(*keyring, no_passphrase_, flowfile, step);
      const SignatureFacts signature = message.check_signature();
      message.move_into(flowfile);
      set_signature_attributes(flowfile, signature);
      return success_;
    });
  }

 private:
  std::string no_passphrase_;
  KeyringPool keyrings_;
  Relationship success_;
};

}  // namespace

Spec verify_content_pgp_spec() {
  return {
      .type = "VerifyContentPGP",
      .summary = "Checks the signature of an OpenPGP message, and replaces the message by its data.",
      .details =
          "The message may be binary, armored or clear-signed, and of any size. One valid signature by a key of the "
          "service is enough. A detached signature cannot be checked. Data after the message fails the flowfile.",
      .properties = {public_key_service_property("The keys of the signers that are trusted.", true)},
      .relationships = {{"success", "Flowfiles with the data as their content."},
                        {"failure", "Flowfiles without a valid signature, unchanged."}},
      .writes = attribute_specs({AttributeGroup::literal_data, AttributeGroup::signature}),
      .example = R"({"Public Key Service": "public_keys"})",
      .create = construct<VerifyContentPGP>,
  };
}

}  // namespace sluice::pgp_module
