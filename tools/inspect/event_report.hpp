#pragma once

// Provenance events for people and for programs.

#include <string>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/tools/inspect/request.hpp>

namespace sluice::inspect {

Json event_json(const provenance::Event& event);

/// Prints one event a line, so that only one is held as text at a time.
void print_events_json(const Request& request, const provenance::FoundEvents& found,
                       const provenance::EventHistory& history);

std::string events_table(const std::vector<provenance::Event>& events);

/// All of one event, with the attributes that it changed.
std::string event_page(const provenance::Event& event);

}  // namespace sluice::inspect
