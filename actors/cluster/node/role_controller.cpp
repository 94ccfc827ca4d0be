#include <spdlog/logger.h>

#include <sluice/actors/cluster/node/role_controller.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Duration round_time = 200ms;
constexpr Duration failure_delay = 1s;
/// Outages in a row. A few are usual, as when a term ends during a call.
constexpr int outages_worth_reporting = 25;

}  // namespace

RoleController::RoleController(Parts parts)
    : parts_(std::move(parts)), thread_([this](std::stop_token stop) { work(stop); }) {}

void RoleController::work(std::stop_token stop) {
  const auto report_trouble = [&](const std::exception& error) {
    parts_.troubles.set(NodeTroubles::Cause::role, fmt::format("this node cannot take up its role: {}", error.what()));
  };
  for (int outages = 0; !stop.stop_requested();) {
    std::optional<Duration> pause;
    try {
      pause = act();
      outages = 0;
      parts_.troubles.set(NodeTroubles::Cause::role, {});
    } catch (const Outage& outage) {
      if (++outages == outages_worth_reporting) report_trouble(outage);
      pause = round_time;
    } catch (const std::exception& error) {
      report_trouble(error);
      pause = failure_delay;
    }
    parts_.session_changed.wait(pause, stop);
  }
}

/// Returns how soon it must run again if nothing changes.
std::optional<Duration> RoleController::act() {
  const std::shared_ptr<const coordination::ClusterSnapshot> snapshot = parts_.refresh_view();
  const coordination::MemberList::Entry& own = snapshot->member_list.members.at(parts_.self);
  if (own.departure) return std::nullopt;
  take_role(snapshot->member_list.term);
  if (own.drains_to) {
    drain(*snapshot);
    return round_time;
  }
  return led_ ? std::optional(parts_.session.lease().remaining()) : std::nullopt;
}

void RoleController::take_role(const Term& term) {
  const coordination::PrimaryLease& lease = parts_.session.lease();
  const std::optional<coordination::PrimaryLease::Period> period = lease.period();
  if (term != followed_ || (may_be_leading_ && (!led_ || led_ != period))) {
    parts_.node.follow();
    if (led_) parts_.logger.info("the primary's processors have stopped on this node");
    followed_ = term;
    led_.reset();
    may_be_leading_ = false;
  }
  if (led_ || !period || period->term != term) return;
  const StateRecords state = parts_.read_state();
  if (lease.period() != period) return;
  may_be_leading_ = true;
  parts_.node.lead(state);
  led_ = period;
  parts_.logger.info("this node is the primary, in term {}", term.number);
}

void RoleController::drain(const coordination::ClusterSnapshot& snapshot) {
  if (snapshot.member_list.term.primary == parts_.self) {
    if (!may_be_leading_ && snapshot.has_candidate_besides(parts_.self))
      parts_.session.resign(snapshot.member_list.term);
    return wait_for("another node to become the primary");
  }
  if (!drain_record_) {
    ClusterNode::DrainProgress progress = parts_.node.continue_drain();
    if (!progress.drain_record) return wait_for(progress.waits_for);
    drain_record_ = std::move(progress.drain_record);
  }
  coordination::ClusterRegistry(*parts_.session.session()).depart(parts_.self, *drain_record_);
}

void RoleController::wait_for(const std::string& what) {
  parts_.session.edit_report([&](coordination::MemberReport& report) { report.waits_for = what; });
}

}  // namespace sluice::cluster
