#include <algorithm>

#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/processors/disk_gate.hpp>
#include <sluice/actors/processors/write_throttle.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::processors {
namespace {

/// After this many ticks, an output that has not fitted lets others pass.
constexpr std::size_t ticks_until_set_aside = 20;

/// With less room than this it is the disk that is full, and not the one flowfile that is too large.
constexpr std::uint64_t room_for_others = kibibytes(256).bytes;

constexpr std::size_t max_set_aside = 100;
constexpr Duration longest_set_aside = std::chrono::hours(1);

constexpr std::size_t ticks_until_idle = DiskGate::ticks_until_idle;

/// The count of ticks after something has moved. Queues that count as idle keep doing so until there is room for their
/// whole backlog.
std::size_t ticks_after_move(std::size_t ticks) { return ticks >= ticks_until_idle ? ticks_until_idle : 0; }

}  // namespace

WriteThrottle::WriteThrottle(runtime::Runtime& runtime, std::size_t node, host::Mailbox& mailbox, Owner owner)
    : runtime_(runtime), node_(node), self_(*this, mailbox), owner_(std::move(owner)) {}

void WriteThrottle::rebind(std::size_t node) {
  node_ = node;
  downstream_.reset();
}

bool WriteThrottle::may_fit(const Refused& refused) const {
  return runtime_.environment.now() >= refused.retry_at ||
         (runtime_.store.budget().free_space() >= refused.wanted.bytes && !is_short(refused.wanted));
}

std::vector<WriteThrottle::InputLease> WriteThrottle::begin_round() {
  lacking_.reset();
  if (refused_ && may_fit(*refused_)) {
    refused_.reset();
    long_wait_reason_.clear();
  }
  std::vector<InputLease> released;
  for (auto one = set_aside_.begin(); one != set_aside_.end();) {
    if (!may_fit(*one)) {
      ++one;
      continue;
    }
    if (one->lease) released.insert(released.begin(), *std::move(one->lease));
    one = set_aside_.erase(one);
  }
  return released;
}

void WriteThrottle::end_round() {
  if (!lacking_ && !refused_) {
    long_wait_reason_.clear();
    ticks_ = runtime_.store.budget().is_tight() ? ticks_after_move(ticks_) : 0;
  }
  is_waiting_ = lacking_ || refused_ || !set_aside_.empty();
  if (is_waiting_ && !std::exchange(has_timer_, true)) self_.send_after(DiskGate::tick_interval, Tick{});
  if (!is_waiting_ && reported_.empty()) return;
  if (std::string now = reason(); now != reported_) owner_.report(reported_ = std::move(now));
}

std::string WriteThrottle::reason() const {
  if (!long_wait_reason_.empty()) return long_wait_reason_;
  if (set_aside_.empty()) return "";
  if (set_aside_.size() == 1) return set_aside_.front().reason + ". Those behind it go on";
  return fmt::format("{}. It and {} more are set aside, and the others go on", set_aside_.front().reason,
                     set_aside_.size() - 1);
}

Backlog WriteThrottle::backlog(const transactions::QueueState& input, bool in_cycle) {
  if (!downstream_) downstream_.emplace(runtime_, node_);
  if (in_cycle) return downstream_->backlog_in_cycle(input);
  Backlog backlog = downstream_->backlog();
  if (ticks_ < ticks_until_idle || is_short({.may_use_reserve = true})) return backlog;  // or the budget is spent
  if (is_short(SpaceRequest::output(0, backlog))) {
    backlog = when_idle(backlog);
  } else {
    ticks_ = 0;
  }
  return backlog;
}

Load WriteThrottle::limit(const Load& room, const transactions::QueueState& input, bool in_cycle) {
  if (room.count == 0 || (has_run_ && !is_writer_)) return room;
  if (refused_) {
    lacking_ = refused_->wanted;
    return {};
  }
  const space::DiskBudget& budget = runtime_.store.budget();
  // An empty queue is still asked for a lease, or nothing would tell of its next flowfile. A merge works from its
  // inbox.
  const bool has_work = input.count > 0 || input.connection == nullptr;
  if (is_writer_ && has_work && budget.is_tight()) {
    const SpaceRequest request = SpaceRequest::output(0, backlog(input, in_cycle));
    if (request.backlog.bytes > 0 && is_short(request)) {
      lacking_ = request;
      return {};
    }
  }
  return {room.count, std::min(room.bytes, budget.space_for_one_run())};
}

bool WriteThrottle::forbids_writing(const transactions::QueueState& input, bool in_cycle) {
  if (is_writer_ || !runtime_.store.budget().is_tight()) return false;
  return is_short(SpaceRequest::output(0, backlog(input, in_cycle)));
}

std::uint64_t WriteThrottle::smallest_to_take(const transactions::QueueState& input) const {
  if (!is_writer_ || !set_aside_.empty() || input.connection == nullptr || !runtime_.store.budget().is_tight())
    return 0;
  const Load load = input.load();
  return is_short(SpaceRequest::output(0, {load.bytes, mean_bytes(load)})) ? mean_bytes(load) : 0;
}

void WriteThrottle::note_run(bool has_written) {
  has_run_ = true;
  ticks_ = ticks_after_move(ticks_);
  long_wait_reason_.clear();
  is_writer_ = is_writer_ || has_written;
}

void WriteThrottle::note_refusal(const NoRoom& refusal, const std::optional<FlowFile>& flowfile,
                                 const transactions::QueueState& input) {
  const Duration longest = std::min(longest_set_aside, input.expire_after.value_or(longest_set_aside));
  refused_ = {refusal.wanted(), refusal.what(), std::nullopt, runtime_.environment.now() + longest};
  ticks_ = 0;
  if (!flowfile) return;
  refused_->flowfile = flowfile->uuid();
  refused_->reason = fmt::format("{} ({}) waits: {}", quote(flowfile->get("filename").text()), flowfile->uuid().text(),
                                 refusal.what());
}

bool WriteThrottle::is_set_aside(const Lease& lease) const {
  const std::optional<FlowFile> first = set_aside_.empty() ? std::nullopt : lease.first();
  return first && std::ranges::count(set_aside_, first->uuid(), &Refused::flowfile) > 0;
}

void WriteThrottle::keep(InputLease lease) {
  const std::optional<FlowFile> first = lease.second.first();
  const auto found = std::ranges::find(set_aside_, first.value().uuid(), &Refused::flowfile);
  found->lease.emplace(std::move(lease));
}

void WriteThrottle::note_freed() const {
  if (is_waiting_) self_.send(Freed{});
}

void WriteThrottle::on(host::Stalled) {
  if (is_waiting_) runtime_.committer.send(commit::Committer::AwaitCommit{[self = self_] { self.send(Settled{}); }});
}

void WriteThrottle::on(Settled) { reclaim(false); }

void WriteThrottle::note_blocked() {
  if (lacking_ && !refused_) ticks_ = DiskGate::ticks_until_reported;
  if (is_waiting_) reclaim(true);
}

void WriteThrottle::on(Tick) {
  has_timer_ = false;
  const std::uint64_t queued = lacking_ ? lacking_->backlog.bytes : 0;
  ticks_ = std::exchange(backlog_at_last_tick_, queued) == queued ? ticks_ + 1 : ticks_after_move(ticks_);
  reclaim(ticks_ >= (refused_ ? ticks_until_set_aside : DiskGate::ticks_until_reported));
}

/// Frees all the space that can be freed. It blocks meanwhile.
void WriteThrottle::reclaim(bool has_waited_long) {
  if (runtime_.is_pausing_or_stopping()) return;
  const auto shortage = [&](const SpaceRequest& request) {
    return runtime_.store.shortage(request, runtime_.stop.get_token());
  };
  if (refused_) {
    if (shortage(refused_->wanted) && has_waited_long) {
      SpaceRequest others = refused_->wanted;
      others.bytes = room_for_others;
      if (refused_->flowfile && set_aside_.size() < max_set_aside && !is_short(others)) {
        set_aside_.push_back(*std::exchange(refused_, std::nullopt));
        long_wait_reason_.clear();
      } else {
        long_wait_reason_ = refused_->reason;
      }
    }
  } else if (lacking_) {
    if (const auto reason = shortage(*lacking_); reason && has_waited_long) long_wait_reason_ = *reason;
  } else if (!set_aside_.empty()) {
    shortage(set_aside_.front().wanted);
  }
  owner_.work();
}

}  // namespace sluice::processors
