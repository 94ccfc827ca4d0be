#pragma once

// MQTT's rules for texts, topics and topic filters. A broker closes the connection of a client that breaks one.
// Each function returns what is wrong, such as `it is empty`, or else the empty text.

#include <string_view>

namespace sluice::mqtt_module {

/// For any text in a packet, such as a client id.
std::string_view text_problem(std::string_view text);

std::string_view topic_problem(std::string_view topic);
std::string_view filter_problem(std::string_view filter);

}  // namespace sluice::mqtt_module
