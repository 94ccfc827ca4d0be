#pragma once

// The drivers of a Source and of a Listener, through which SourceActor polls either.

#include <memory>

#include <sluice/flows/sdk/processor.hpp>

namespace sluice::session {
class ProcessSession;
}

namespace sluice::processors {

/// It refers to its source, which must outlive every call. One thread uses it at a time.
class SourceDriver {
 public:
  explicit SourceDriver(Source& source) : source_(source) {}
  virtual ~SourceDriver() = default;

  /// Whether the next poll is due even if the queues are full, because it opens a listener.
  virtual bool needs_opening() const { return false; }

  virtual Source::Next poll(session::ProcessSession& session);

 private:
  Source& source_;
};

/// For a processor that is a source. If it is a listener, its first poll opens it with the callbacks.
std::unique_ptr<SourceDriver> make_source_driver(Processor& processor, Listener::EngineCallbacks callbacks);

}  // namespace sluice::processors
