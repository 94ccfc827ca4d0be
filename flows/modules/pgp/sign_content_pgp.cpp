#include <sluice/flows/modules/pgp/keyring.hpp>
#include <sluice/flows/modules/pgp/message_attributes.hpp>
#include <sluice/flows/sdk/failure_route.hpp>

namespace sluice::pgp_module {
namespace {

constexpr auto hash_algorithm = "Hash Algorithm";
constexpr auto strategy = "Signing Strategy";
constexpr auto detached = "DETACHED";
constexpr auto key_id = "Private Key ID";

class SignContentPGP final : public Plain {
 public:
  explicit SignContentPGP(Setup& setup)
      : is_armored_(is_armored(setup)),
        is_detached_(setup.text(strategy) == detached),
        hash_(setup.text(hash_algorithm)),
        key_id_(setup.expression(key_id)),
        keyrings_(nullptr, setup.service<KeyService>(private_key_service)),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const std::shared_ptr<Keyring> keyring = keyrings_.borrow(step);
      const Key key = keyring->find(key_id_.text(flowfile), "sign");
      const std::uint32_t now = seconds_now();
      const SignatureFacts signature{
          .version = 4,
          .type = 0,
          .key_algorithm = key_algorithm_id(take_text(ask<char*>(rnp_key_get_alg, key.get()))),
          .hash_algorithm = hash_algorithm_id(hash_),
          .created_seconds = now,
          .key_id = take_text(ask<char*>(rnp_key_get_keyid, key.get()))};

      ContentStreams streams(flowfile, step);
      rnp_op_sign_t operation = nullptr;
      const auto create = is_detached_ ? rnp_op_sign_detached_create : rnp_op_sign_create;
      check_result(create(&operation, keyring->rnp(), streams.input(), streams.output()));
      const Handle<rnp_op_sign_st, rnp_op_sign_destroy> owner(operation);
      check_result(rnp_op_sign_set_hash(operation, hash_.c_str()));
      check_result(rnp_op_sign_set_compression(operation, "Uncompressed", 0));
      check_result(rnp_op_sign_set_armor(operation, is_armored_));
      check_result(rnp_op_sign_set_creation_time(operation, now));
      check_result(rnp_op_sign_set_file_name(operation, flowfile.get("filename").text().c_str()));
      check_result(rnp_op_sign_set_file_mtime(operation, now));
      check_result(rnp_op_sign_add_signature(operation, key.get(), nullptr), "the key cannot sign");
      const rnp_result_t result = rnp_op_sign_execute(operation);
      streams.rethrow();
      check_result(result, "the content cannot be signed");

      flowfile.set_content(streams.finish());
      set_signature_attributes(flowfile, signature);
      set_encoding_attributes(flowfile, is_armored_);
      return success_;
    });
  }

 private:
  bool is_armored_;
  bool is_detached_;
  std::string hash_;
  Expression key_id_;
  KeyringPool keyrings_;
  Relationship success_;
};

}  // namespace

Spec sign_content_pgp_spec() {
  return {
      .type = "SignContentPGP",
      .summary = "Signs content of any size with an OpenPGP private key.",
      .properties = {file_encoding_property(),
                     {.name = hash_algorithm,
                      .summary = "The hash that is signed.",
                      .type = PropertyType::choice,
                      .default_value = "SHA512",
                      .choices = {{"SHA256"}, {"SHA384"}, {"SHA512"}}},
                     {.name = strategy,
                      .summary = "Whether the result is a message with the data and its signature, or the signature "
                                 "alone.",
                      .type = PropertyType::choice,
                      .default_value = "SIGNED",
                      .choices = {{"SIGNED"}, {detached}}},
                     private_key_service_property("The keys to sign with.", true),
                     {.name = key_id,
                      .summary = "The key's ID of 16 digits. Its fingerprint or its mail address will do too.",
                      .required = true,
                      .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Flowfiles with the message or the signature as their content."},
                        {"failure", "Flowfiles for which there is no key."}},
      .writes = attribute_specs({AttributeGroup::signature, AttributeGroup::encoding}),
      .example = R"({"Private Key Service": "private_keys", "Private Key ID": "0123456789ABCDEF"})",
      .create = construct<SignContentPGP>,
  };
}

}  // namespace sluice::pgp_module
