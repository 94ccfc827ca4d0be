#pragma once

// The state of a component: one map of texts, which each commit of a worker may replace as a whole.

#include <string>
#include <string_view>

#include <sluice/flows/modules/script/host/frame.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::script_module {

/// It keeps the map as the protocol encodes it, so a commit costs only a copy. Not thread-safe.
class ComponentState {
 public:
  /// State is available only to a processor with one task.
  explicit ComponentState(bool is_available);

  bool is_available() const { return is_available_; }

  /// Call these at the start of each run, and at its end.
  void load(Step& step);
  void save(Step& step);

  /// A `map`.
  const std::string& encoded() const { return encoded_; }

  /// Skips a `map`, and returns its bytes for replace(). Throws Error if it cannot become the state.
  std::string_view check(FrameReader& fields) const;
  void replace(std::string_view encoded);

 private:
  bool is_available_;
  std::string stored_;  ///< what the processor's table had at the last load() or save()
  std::string encoded_;
  bool has_changed_ = false;
};

}  // namespace sluice::script_module
