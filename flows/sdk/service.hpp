#pragma once

// The base class of services, which NiFi calls controller services.

#include <string>

namespace sluice {

class Environment;
class TestDirectory;

/// An object that a flow sets up once, under a name, for its processors to share, such as a record reader. Each kind of
/// service is an interface that derives from this. Its methods may be called from several threads at once.
///
/// Its constructor only reads its Setup, since `validate` makes it too.
class Service {
 public:
  virtual ~Service() = default;

  /// Throws Error if the service cannot work on this machine. Called before the engine touches anything.
  virtual void check(Environment& /*environment*/) const {}

  /// Called before any processor that uses it runs, and after the services that it uses itself have started. It must
  /// not wait for a server: connect on first use, so that a server that is down is an outage and does not keep the flow
  /// from starting. `environment` lasts until stop(), after which the service may be started again.
  virtual void start(Environment& /*environment*/) {}

  /// Closes its connections and ends its threads. Called once the processors that use it have stopped.
  virtual void stop() {}

  /// Why it cannot work at the moment, or the empty text. It shows in `status`, `/health` and the metrics, and must
  /// hold no secret and no flowfile's data. It is asked often, so it must answer at once.
  virtual std::string trouble() const { return {}; }

  /// Called by `sluice test` before start(), unless the test names the service as `live`. From then on it must reach
  /// nothing outside `directory`. Returns true if it has put a stand-in in the place of something outside.
  virtual bool confine_to(const TestDirectory& /*directory*/) { return false; }
};

}  // namespace sluice
