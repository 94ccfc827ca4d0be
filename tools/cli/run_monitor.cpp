#include <utility>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/tools/api/troubles.hpp>
#include <sluice/tools/cli/run_monitor.hpp>

namespace sluice::cli {

RunMonitor::RunMonitor(const api::ApiContext& context, operate::TroubleReport& report, command::StopSignals& signals,
                       command::Console& console, bool watches_files)
    : context_(context), report_(report), signals_(signals), console_(console) {
  if (watches_files) files_.emplace(context.deployment);
}

bool RunMonitor::wait_until_idle() {
  while (!context_.engine.drain(signal_delay)) {
    if (signals_.requested()) return false;
    poll();
  }
  return true;
}

void RunMonitor::wait_until_stopped(const cluster_tools::ClusterMember* node) {
  const auto is_over = [&] { return context_.engine.failure() || (node != nullptr && node->ending()); };
  while (!signals_.requested(is_table_changing_ || files_ ? frame_time : idle_time) && !is_over()) poll();
}

void RunMonitor::poll() {
  if (signals_.take_reload()) context_.deployment.reload(operate::Principal::local(), "SIGHUP");
  if (files_) files_->poll();
  report_.update(api::troubles_of(context_));
  memory_.release_if_idle();
  draw();
}

void RunMonitor::draw() {
  const Duration elapsed = std::chrono::steady_clock::now() - start_;
  if (elapsed < next_frame_) return;
  next_frame_ = elapsed + frame_time;
  const std::size_t lines = console_.status_lines();
  if (lines == 0) {
    is_table_changing_ = false;
    console_.show("");
    return;
  }
  const Statistics statistics = context_.engine.statistics();
  is_table_changing_ = std::exchange(commits_, statistics.commits) != statistics.commits;
  console_.show(table_.frame(statistics, elapsed, lines));
}

}  // namespace sluice::cli
