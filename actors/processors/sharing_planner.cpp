#include <algorithm>
#include <variant>

#include <sluice/actors/processors/sharing_planner.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::processors {
namespace {

constexpr Duration longest_brief_run = std::chrono::microseconds(100);
constexpr Duration shortest_shared_run = std::chrono::milliseconds(1);

/// At the end of a run, one thread may wait this long for another.
constexpr Duration chunk_time = std::chrono::microseconds(200);

constexpr Duration least_time_limit = std::chrono::seconds(1);

/// The next flowfiles may take more than the last ones did.
constexpr double planned_share = 0.9;

bool is_stateless(Processor& processor) {
  const session::ProcessorProfile profile = session::profile_of(processor);
  return std::holds_alternative<Plain*>(processor.as_form()) && !profile.keeps_state && !profile.uses_signals &&
         !profile.picks_by_room && !profile.awaits_descendants && profile.outside_access == OutsideAccess::none;
}

/// How many flowfiles take `limit`, if `flowfiles` took `used`.
double scaled(std::size_t flowfiles, std::uint64_t used, std::uint64_t limit) {
  return static_cast<double>(flowfiles) * static_cast<double>(limit) /
         static_cast<double>(std::max<std::uint64_t>(used, 1));
}

double scaled(std::size_t flowfiles, Duration used, Duration limit) {
  return scaled(flowfiles, static_cast<std::uint64_t>(used.count()), static_cast<std::uint64_t>(limit.count()));
}

}  // namespace

SharingPlanner::SharingPlanner(runtime::Runtime& runtime, Processor& processor, std::size_t tasks)
    : runtime_(runtime), is_stateless_step_(tasks == 1 && is_stateless(processor)) {}

void SharingPlanner::note_run(const RunCost& cost) {
  if (cost.flowfiles > 0) last_ = cost;
}

void SharingPlanner::close_writers() {
  writers_.clear();
  has_writers_ = false;
}

Duration SharingPlanner::time_for(std::size_t flowfiles) const {
  return last_.time * static_cast<Duration::rep>(flowfiles) / static_cast<Duration::rep>(last_.flowfiles);
}

bool SharingPlanner::is_brief(std::size_t flowfiles) const {
  return last_.flowfiles > 0 && flowfiles > 0 && time_for(flowfiles) <= longest_brief_run;
}

std::size_t SharingPlanner::flowfiles_that_fit(const session::StepContext& context) const {
  const std::size_t done = last_.flowfiles;
  const double in_time =
      std::max(scaled(done, last_.time, context.time_slice), static_cast<double>(runtime_.actors.threads()));
  const double in_space = planned_share * std::min(scaled(done, last_.sent.bytes, context.room.bytes),
                                                   scaled(done, last_.memory_bytes, context.memory_bytes));
  const double in_count = scaled(done, std::max<std::uint64_t>(last_.sent.count, done), context.room.count);
  // The last flowfile of a run may exceed its space.
  return static_cast<std::size_t>(std::min({in_time, in_space + 1, in_count}));
}

SharingPlan SharingPlanner::plan(std::size_t flowfiles, const session::StepContext& context,
                                 const ContextMaker& make_context) {
  if (!is_stateless_step_ || last_.needs_order) return {};
  SharingPlan plan{.flowfiles = std::min<std::size_t>(flowfiles, context.room.count),
                   .time_limit = least_time_limit,
                   .is_simulated = runtime_.actors.simulates_sharing()};
  const bool is_worthwhile =
      plan.is_simulated || (last_.flowfiles > 0 && time_for(plan.flowfiles) >= shortest_shared_run);
  if (!is_worthwhile && writers_.empty()) return {};
  // Each writer keeps a file from being freed, and WriteThrottle knows only of the task's own.
  if (runtime_.store.budget().is_tight()) {
    close_writers();
    return {};
  }
  if (!is_worthwhile) return {};
  if (!plan.is_simulated) {
    plan.flowfiles = std::min(plan.flowfiles, flowfiles_that_fit(context));
    plan.chunk = static_cast<std::size_t>(std::max(scaled(last_.flowfiles, last_.time, chunk_time), 1.0));
    plan.time_limit = std::max(least_time_limit, 2 * time_for(plan.flowfiles));
  }
  if (plan.flowfiles < 2 * plan.chunk || runtime_.actors.threads() == 1) return {};

  const std::size_t helpers = std::min(runtime_.actors.threads(), plan.flowfiles / plan.chunk) - 1;
  while (writers_.size() < helpers) writers_.push_back(runtime_.store.content_writer());
  has_writers_ = true;
  for (const auto& writer : std::span(writers_).first(helpers)) {
    writer->begin_output();
    plan.helpers.push_back(make_context(*writer));
  }
  return plan;
}

}  // namespace sluice::processors
