#pragma once

// Finds data after an OpenPGP message. RNP stops after one message and reads ahead, so it cannot tell.

#include <sluice/flows/modules/pgp/rnp_calls.hpp>

namespace sluice::pgp_module {

/// Throws Error if more than white space follows the message, which RNP must have read from `streams` without error.
void require_single_message(const ContentStreams& streams, const FlowFile& flowfile, Step& step);

}  // namespace sluice::pgp_module
