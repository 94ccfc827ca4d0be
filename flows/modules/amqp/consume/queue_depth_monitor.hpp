#pragma once

// Reports a queue's depth as the consumer's lag.

#include <memory>
#include <string>
#include <thread>

#include <sluice/flows/modules/amqp/client/broker_settings.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::amqp_module {

/// Asks every few seconds until the result is destroyed, and then clears the lag. It has a connection of its own,
/// because under back pressure, when the lag matters most, an answer would wait behind the consumer's messages.
std::jthread monitor_queue_depth(const BrokerSettings& settings, const std::string& queue, Step& step);

}  // namespace sluice::amqp_module
