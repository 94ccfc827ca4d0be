#pragma once

// Reads an OpenPGP message, for DecryptContentPGP and VerifyContentPGP.

#include <string>

#include <sluice/flows/modules/pgp/keyring.hpp>
#include <sluice/flows/modules/pgp/message_attributes.hpp>

namespace sluice::pgp_module {

/// The data is written to the step's content while it is read, and is unchecked until one of the two checks has
/// returned. All methods throw Error, after which the caller must discard that content.
class IncomingMessage {
 public:
  /// Reads the whole message. `passphrase` may be empty, and must outlive the keyring.
  IncomingMessage(const Keyring& keyring, const std::string& passphrase, const FlowFile& flowfile, Step& step);

  /// Requires that it was encrypted, and has passed its integrity check. Returns RNP's name of the cipher.
  std::string check_decryption() const;

  /// Requires a valid signature by one of the keys of Public Key Service.
  SignatureFacts check_signature() const;

  /// Makes the data the flowfile's content, and sets the attributes that describe it.
  void move_into(FlowFile& flowfile);

 private:
  const Keyring& keyring_;
  ContentStreams streams_;
  Handle<rnp_op_verify_st, rnp_op_verify_destroy> operation_;
  rnp_result_t result_;
};

}  // namespace sluice::pgp_module
