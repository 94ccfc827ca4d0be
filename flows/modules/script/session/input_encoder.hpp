#pragma once

// Writes the last two fields of a `run`: the properties whose values are sent ahead, and the inputs.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::script_module {

/// There is one for each channel. Not thread-safe.
class InputEncoder {
 public:
  /// The component must outlive it.
  explicit InputEncoder(const Component& component) : component_(component) {}

  /// From now on, sends that property's value with each input, if it does not matter when that is evaluated.
  void prefetch(std::string_view property);

  /// Returns how many of the inputs fit into the frame, at least one. Throws Outage if content cannot be read just now.
  std::size_t encode(TriggerRun& run, std::span<const InputId> inputs, FrameWriter& out);

 private:
  struct Attribute {
    std::string name;
    std::string value;
    bool is_own = true;  ///< a sibling may have another value
  };

  void encode_changes(const FlowFile& flowfile, FrameWriter& out);
  void encode_removed(FrameWriter& out);
  void encode_values(const FlowFile& flowfile, FrameWriter& out);

  const Component& component_;
  std::vector<const ComponentProperty*> prefetched_;

  // Those of the input before. The attributes are sorted by name.
  std::shared_ptr<const Traits> traits_;
  std::vector<Attribute> attributes_;

  // Buffers.
  std::vector<AttributeKey> keys_;
  std::vector<bool> is_new_;  ///< for each of `attributes_`; empty if none is
  std::string value_;
};

}  // namespace sluice::script_module
