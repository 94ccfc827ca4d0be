#include <spdlog/logger.h>

#include <sluice/actors/cluster/node/role_controller.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::clustering {
namespace {

using namespace std::chrono_literals;

constexpr Duration round_time = 200ms;
constexpr Duration failure_delay = 1s;
/// Outages in a row. A few are usual, as when a term ends during a call.
constexpr int outages_worth_telling = 25;

}  // namespace

Conductor::Conductor(Parts parts) : parts_(std::move(parts)), thread_([this](std::stop_token stop) { work(stop); }) {}

void Conductor::work(std::stop_token stop) {
  const auto tell = [&](const std::exception& error) {
    parts_.troubles.set(Troubles::Cause::role, fmt::format("this node cannot take up its role: {}", error.what()));
  };
  for (int outages = 0; !stop.stop_requested();) {
    std::optional<Duration> pause;
    try {
      pause = act();
      outages = 0;
      parts_.troubles.set(Troubles::Cause::role, {});
    } catch (const Outage& outage) {
      if (++outages == outages_worth_telling) tell(outage);
      pause = round_time;
    } catch (const std::exception& error) {
      tell(error);
      pause = failure_delay;
    }
    parts_.news.wait(pause, stop);
  }
}

/// Returns how soon it is needed again, news apart.
std::optional<Duration> Conductor::act() {
  const std::shared_ptr<const coordination::Survey> survey = parts_.brief();
  const coordination::Roster::Entry& own = survey->roster.members.at(parts_.self);
  if (own.departure) return std::nullopt;
  take_role(survey->roster.term);
  if (own.drains_to) {
    drain(*survey);
    return round_time;
  }
  return led_ ? std::optional(parts_.seat.lease().remaining()) : std::nullopt;
}

void Conductor::take_role(const Term& term) {
  const coordination::PrimaryLease& lease = parts_.seat.lease();
  const std::optional<coordination::PrimaryLease::Tenure> tenure = lease.tenure();
  if (term != followed_ || (may_be_leading_ && (!led_ || led_ != tenure))) {
    parts_.node.follow();
    if (led_) parts_.logger.info("the primary's processors have stopped on this node");
    followed_ = term;
    led_.reset();
    may_be_leading_ = false;
  }
  if (led_ || !tenure || tenure->term != term) return;
  const StateRecords state = parts_.read_state();
  if (lease.tenure() != tenure) return;
  may_be_leading_ = true;
  parts_.node.lead(state);
  led_ = tenure;
  parts_.logger.info("this node is the primary, in term {}", term.number);
}

void Conductor::drain(const coordination::Survey& survey) {
  if (survey.roster.term.primary == parts_.self) {
    if (!may_be_leading_ && survey.has_candidate_besides(parts_.self)) parts_.seat.resign(survey.roster.term);
    return wait_for("another node to become the primary");
  }
  if (!testament_) {
    ClusterNode::Handover handover = parts_.node.hand_over();
    if (!handover.testament) return wait_for(handover.waits_for);
    testament_ = std::move(handover.testament);
  }
  coordination::Registry(*parts_.seat.session()).depart(parts_.self, *testament_);
}

void Conductor::wait_for(const std::string& what) {
  parts_.seat.edit_report([&](coordination::Report& report) { report.waits_for = what; });
}

}  // namespace sluice::clustering
