#include <sluice/flows/modules/pgp/incoming_message.hpp>
#include <sluice/flows/modules/pgp/message_end.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::pgp_module {
namespace {

using Signature = Handle<rnp_signature_handle_st, rnp_signature_handle_destroy>;

bool give_passphrase(rnp_ffi_t /*rnp*/, void* passphrase, rnp_key_handle_t key, const char* /*purpose*/, char* buffer,
                     std::size_t size) {
  const auto& text = *static_cast<const std::string*>(passphrase);
  if (key != nullptr || text.empty() || text.size() >= size) return false;
  buffer[text.copy(buffer, size)] = '\0';
  return true;
}

/// RNP tells a signature's version and numbers only in its dump of the packet.
SignatureFacts facts_of(const Signature& signature, std::string key_id) {
  const json::Value packets = json::parse(take_text(ask<char*>(rnp_signature_packet_to_json, signature.get(), 0U)));
  const auto number = [&](std::string_view name) {
    const json::Value* const value = packets.size() > 0 ? packets.array()->front().find(name) : nullptr;
    return value != nullptr ? value->to_integer().value_or(0) : 0;
  };
  return {.version = number("version"),
          .type = number("type"),
          .key_algorithm = number("algorithm"),
          .hash_algorithm = number("hash algorithm"),
          .created_seconds = ask<std::uint32_t>(rnp_signature_get_creation, signature.get()),
          .key_id = std::move(key_id)};
}

}  // namespace

IncomingMessage::IncomingMessage(const Keyring& keyring, const std::string& passphrase, const FlowFile& flowfile,
                                 Step& step)
    : keyring_(keyring), streams_(flowfile, step) {
  check_result(rnp_ffi_set_pass_provider(keyring.rnp(), give_passphrase, const_cast<std::string*>(&passphrase)));
  rnp_op_verify_t operation = nullptr;
  check_result(rnp_op_verify_create(&operation, keyring.rnp(), streams_.input(), streams_.output()));
  operation_.reset(operation);
  check_result(rnp_op_verify_set_flags(operation, RNP_VERIFY_IGNORE_SIGS_ON_DECRYPT));
  result_ = rnp_op_verify_execute(operation);
  streams_.rethrow();
  if (result_ == RNP_SUCCESS) require_single_message(streams_, flowfile, step);
}

std::string IncomingMessage::check_decryption() const {
  if (result_ == RNP_ERROR_BAD_PASSWORD || result_ == RNP_ERROR_NO_SUITABLE_KEY) {
    throw Error("the message cannot be decrypted: no private key and no passphrase fits it");
  }
  check_result(result_, "the content is no OpenPGP message, or is damaged");
  char* mode_name = nullptr;
  char* cipher_name = nullptr;
  bool is_intact = false;
  check_result(rnp_op_verify_get_protection_info(operation_.get(), &mode_name, &cipher_name, &is_intact));
  const std::string mode = take_text(mode_name);
  std::string cipher = take_text(cipher_name);
  if (mode == "none") throw Error("the message is not encrypted");
  if (mode == "cfb") throw Error("the message has no integrity protection, so a change to it could not be noticed");
  if (!is_intact) throw Error("the message fails its integrity check");
  return cipher;
}

SignatureFacts IncomingMessage::check_signature() const {
  if (result_ != RNP_ERROR_SIGNATURE_INVALID)
    check_result(result_, "the content is no signed OpenPGP message, or is damaged");
  std::string problem = "the message is not signed";
  const auto count = ask<std::size_t>(rnp_op_verify_get_signature_count, operation_.get());
  for (std::size_t index = 0; index < count; ++index) {
    auto* const verdict = ask<rnp_op_verify_signature_t>(rnp_op_verify_get_signature_at, operation_.get(), index);
    const rnp_result_t status = rnp_op_verify_signature_get_status(verdict);
    rnp_signature_handle_t handle = nullptr;
    check_result(rnp_op_verify_signature_get_handle(verdict, &handle), "a signature is damaged");
    const Signature signature(handle);
    std::string key_id = take_text(ask<char*>(rnp_signature_get_keyid, signature.get()));
    const Key key(status == RNP_ERROR_KEY_NOT_FOUND ? nullptr
                                                    : ask<rnp_key_handle_t>(rnp_op_verify_signature_get_key, verdict));
    if (!key || !keyring_.is_public_key(key)) {
      problem = fmt::format("the message is signed by the key {}, which {} does not have", key_id, public_key_service);
    } else if (status != RNP_SUCCESS || result_ != RNP_SUCCESS) {
      problem = fmt::format("the signature of the key {} is not valid", key_id);
    } else {
      return facts_of(signature, std::move(key_id));
    }
  }
  throw Error(problem);
}

void IncomingMessage::move_into(FlowFile& flowfile) {
  char* name = nullptr;
  std::uint32_t seconds = 0;
  check_result(rnp_op_verify_get_file_info(operation_.get(), &name, &seconds));
  const std::string filename = decode_text(take_text(name), "UTF-8");
  flowfile.set_content(streams_.finish());
  flowfile.set("pgp.literal.data.filename", filename);
  flowfile.set("pgp.literal.data.modified", DecimalText(std::int64_t{seconds} * 1000).view());
}

}  // namespace sluice::pgp_module
