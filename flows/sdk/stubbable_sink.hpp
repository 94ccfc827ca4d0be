#pragma once

// How a sink behaves under `sluice test`, where it must not touch the outside world.

#include <sluice/flows/sdk/processor.hpp>
#include <sluice/flows/sdk/test_directory.hpp>

namespace sluice {

/// A sink that says how it acts in a flow test, where it may change nothing outside the test's directory.
///
/// A test never calls process() of a sink unless the user asks for that. A sink that does not derive from this class
/// is replaced by one that sends each flowfile, unchanged, to `success` or else to its first relationship.
class StubbableSink : public Sink {
 public:
  /// Called in place of process(). It succeeds as process() would, and leaves out each effect that is not inside
  /// `directory`. finish() is called as usual.
  virtual Relationship process_as_stub(FlowFile& flowfile, Step& step, const TestDirectory& directory) const = 0;

  const StubbableSink* as_stubbable() const final { return this; }
};

}  // namespace sluice
