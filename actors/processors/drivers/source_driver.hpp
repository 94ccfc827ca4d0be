#pragma once

// The driver of a Source or a Listener. It keeps the calls of the life cycle in the order that sdk/processor.hpp
// promises.

#include <memory>
#include <optional>

#include <sluice/flows/sdk/draining_listener.hpp>

namespace sluice::session {
class ProcessSession;
}

namespace sluice::processors {

/// It owns its source. One thread uses it at a time. What the source throws passes on.
class SourceDriver {
 public:
  /// For a processor that is a source. If it is a listener, its first poll opens it with the callbacks.
  SourceDriver(std::unique_ptr<Processor> processor, Listener::EngineCallbacks callbacks);

  bool is_started() const { return is_started_; }
  bool is_paused() const { return is_paused_; }
  bool survives_errors() const { return source_->survives_errors(); }

  /// Whether the next poll is due even if the queues are full, because it opens a listener.
  bool needs_opening() const { return unopened_ != nullptr; }

  void start(session::ProcessSession& session);

  /// Resumes the source first, if it is paused.
  Source::Next poll(session::ProcessSession& session);

  /// Whether drain() must come before stop().
  bool needs_draining() const { return needs_draining_; }
  void drain(session::ProcessSession& session);
  /// Call it when the step of drain() has ended. A failure has undone it, so it is repeated a few times.
  void end_drain(bool has_failed);

  std::optional<Duration> pause();
  void resume();

  /// Does nothing unless the source is started. It counts as stopped even if this throws.
  void stop();

 private:
  std::unique_ptr<Processor> processor_;
  Source* source_;
  Listener* unopened_ = nullptr;
  DrainingListener* draining_;  ///< null if it is not one
  Listener::EngineCallbacks callbacks_;
  bool needs_draining_ = false;
  int failed_drains_ = 0;  ///< in a row
  bool is_started_ = false;
  bool is_paused_ = false;
};

}  // namespace sluice::processors
