#pragma once

// Provenance events for people and for programs.

#include <string>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspection {

Json event_json(const Event& event);

/// An event a line, so that no more than one is text at a time.
void print_events_json(const Request& request, const FoundEvents& found, const EventHistory& history);

std::string events_table(const std::vector<Event>& events);

/// All of one event, with the attributes that it changed.
std::string event_page(const Event& event);

}  // namespace sluice::inspection
