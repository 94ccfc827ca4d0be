#pragma once

// How an application takes flowfiles from one of a flow's `outputs`. See OutputPort in engine.hpp.

#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

class Engine;

/// Committed flowfiles that an output port offers to the application. They stay in the port's queue until they are
/// acknowledged, and come again with the same uuids if the engine stops, crashes or fails a commit first, or the port
/// is terminated or restarted by a reload. A crash just after the acknowledgement may repeat them too.
///
/// Copies are the same handover, and may be passed to any thread and outlive the engine. The first answer counts. If
/// the last copy goes without one, that is a refusal.
class Handover {
 public:
  struct Shared;

  /// Holds no flowfiles.
  Handover() = default;
  explicit Handover(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  /// In the order of the queue. Read their content before the acknowledgement: afterwards, or once the engine has
  /// stopped, it may be gone, and reading it then throws Error.
  const std::vector<FlowFile>& flowfiles() const;

  /// Valid while the engine lives. OutputPort::take should reach the engine through this, because flowfiles that an
  /// earlier run left queued may come before the constructor of Engine has returned.
  Engine& engine() const;

  /// Lets them all leave the engine. It does not block.
  void acknowledge() const;

  /// They all come again, after a pause that grows from 100 ms to 10 s. The reason is logged as the port's outage.
  void refuse(const std::string& reason) const;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace sluice
