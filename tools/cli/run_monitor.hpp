#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <sluice/tools/api/server.hpp>
#include <sluice/tools/cli/idle_memory.hpp>
#include <sluice/tools/cli/live_table.hpp>
#include <sluice/tools/cluster/cluster_member.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/stop_signals.hpp>
#include <sluice/tools/operate/file_watch.hpp>
#include <sluice/tools/operate/trouble_report.hpp>

namespace sluice::cli {

/// What the main thread of `sluice run` does while the engine works. It waits for the end of the run, and meanwhile
/// reloads the flow when asked to, and keeps the live table and the trouble report up to date.
class RunMonitor {
 public:
  /// How soon a wait on the engine notices a signal. The wait itself ends as soon as the engine is done.
  static constexpr Duration signal_delay = std::chrono::milliseconds(100);

  /// All four references must outlive it.
  RunMonitor(const api::ApiContext& context, operate::TroubleReport& report, command::StopSignals& signals,
             command::Console& console, bool watches_files);
  RunMonitor(const RunMonitor&) = delete;
  RunMonitor& operator=(const RunMonitor&) = delete;
  ~RunMonitor() { console_.show(""); }

  /// For `--once`: waits until no flowfile can move. Returns false if a signal came first.
  bool wait_until_idle();

  /// Waits for a signal, a failure of the engine, or the node's departure from its cluster. `node` may be null.
  void wait_until_stopped(const cluster_tools::ClusterMember* node);

 private:
  static constexpr Duration frame_time = std::chrono::milliseconds(250);
  static constexpr Duration idle_time = std::chrono::seconds(1);

  void poll();
  void draw();

  const api::ApiContext& context_;
  operate::TroubleReport& report_;
  command::StopSignals& signals_;
  command::Console& console_;
  std::optional<operate::FileWatch> files_;
  IdleMemory memory_;
  LiveTable table_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Duration next_frame_ = frame_time;
  std::uint64_t commits_ = 0;  ///< at the last frame
  bool is_table_changing_ = true;
};

}  // namespace sluice::cli
