#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/model/batch.hpp>

namespace sluice::inspect {

/// A flow to draw. In every format, names are only ever text in labels.
struct Diagram {
  struct Box {
    std::string name;
    std::string type;  ///< empty if it has gone from the flow
    bool is_disabled = false;
    bool is_in_outage = false;
    Load inbox;
    Load parked;
  };

  struct Arrow {
    std::string name;
    std::size_t from = 0;  ///< index into `boxes`
    std::size_t to = 0;
    std::vector<std::string> relationships;
    std::optional<Load> queued;
    bool is_full = false;
    bool is_gone = false;
  };

  std::string name;
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;

  std::string dot() const;
  std::string mermaid() const;
  Json json() const;
};

}  // namespace sluice::inspect
