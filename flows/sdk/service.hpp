#pragma once

// The base class of services, which NiFi calls controller services.

namespace sluice {

class Environment;

/// An object that a flow sets up once, under a name, for its processors to share, such as a record reader. Each kind of
/// service is an interface that derives from this. Its methods may be called from several threads at once.
///
/// Its constructor only reads its Setup, since `validate` makes it too.
class Service {
 public:
  virtual ~Service() = default;

  /// Throws Error if the service cannot work on this machine. Called before the engine touches anything.
  virtual void check(Environment& /*environment*/) const {}
};

}  // namespace sluice
