#pragma once

// Finds out whether a transaction has committed. Kafka has no request for that, so this reads one of its messages back.

#include <functional>

#include <sluice/flows/modules/kafka/client/connection_service.hpp>
#include <sluice/flows/modules/kafka/publish/receipt.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::kafka_module::publishing {

/// Whether the transaction that wrote the message has committed. If it may still be open, `fence` is called to end it.
///
/// Throws Outage while the answer is not known, and Error if it never will be: the message has been deleted, or this
/// user may not read it.
bool was_committed(const StoredMessage& message, const ConnectionService& service, const std::function<void()>& fence,
                   Step& step);

}  // namespace sluice::kafka_module::publishing
