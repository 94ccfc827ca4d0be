#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::coordination {
namespace {

using namespace std::chrono_literals;
using Kind = ZooKeeper::Operation::Kind;

constexpr Duration connection_limit = 5s;
constexpr Duration retry_delay = 250ms;
constexpr Duration leave_timeout = 500ms;

class Expelled : public Error {
 public:
  using Error::Error;
};

void claim_primary_role(ClusterSnapshot& current, MemberId member, ClusterRegistry::Operations& operations) {
  current.member_list.elect(member);
  operations.push_back({Kind::create_ephemeral, znodes::primary});
}

}  // namespace

MemberSession::MemberSession(Options options)
    : options_(std::move(options)), session_timeout_(options_.session_timeout) {
  const std::shared_ptr<ZooKeeper> zookeeper = open_session();
  zookeeper->await_connection(connection_limit);
  ClusterRegistry(*zookeeper).create();
}

MemberSession::~MemberSession() { leave(); }

std::shared_ptr<ZooKeeper> MemberSession::open_session() {
  disconnected_since_ = PrimaryLease::now();
  auto zookeeper = std::make_shared<ZooKeeper>(options_.address, session_timeout_, [this] { wakeup_.set(); });
  std::shared_ptr<ZooKeeper> old;
  const std::lock_guard lock(mutex_);
  if (is_leaving_) zookeeper->limit_waits({});
  old = std::exchange(session_, zookeeper);
  return zookeeper;
}

std::shared_ptr<ZooKeeper> MemberSession::session() const {
  const std::lock_guard lock(mutex_);
  if (!session_) throw Outage("the node has left ZooKeeper");
  return session_;
}

MemberId MemberSession::join(const std::string& directory, MemberInfo info, const std::function<bool()>& gives_up) {
  directory_ = directory;
  info.process = SystemEnvironment().random_uuid().text();
  edit_info([&](MemberInfo& own) { own = info; });

  // The server rounds an expiry up to its tick, which is at most half a timeout.
  const Duration deadline = PrimaryLease::now() + session()->timeout() * 3 / 2 + 1s;
  const auto may_wait = [&] { return PrimaryLease::now() < deadline && !(gives_up && gives_up()); };
  for (;; wakeup_.wait(retry_delay)) {
    try {
      const std::shared_ptr<ZooKeeper> zookeeper = session()->has_expired() ? open_session() : session();
      if (register_member(*zookeeper)) {
        maintain();
        break;
      }
    } catch (const Outage&) {
      if (!may_wait()) throw;
      continue;
    }
    if (!may_wait()) {
      throw Error(
          "the name {} is in use: that node is running elsewhere, and this data directory is a copy of its "
          "own. Stop one of them",
          options_.name);
    }
  }
  thread_ = std::jthread([this](std::stop_token stop) { run(stop); });
  return self_;
}

/// Returns false while another process is registered as this member.
bool MemberSession::register_member(ZooKeeper& zookeeper) {
  std::unique_lock lock(mutex_);
  const MemberInfo info = info_;
  lock.unlock();

  bool is_free = true;
  MemberId id = 0;
  ClusterRegistry(zookeeper).update_members([&](ClusterSnapshot& now, ClusterRegistry::Operations& operations) {
    if (self_ != 0) {
      if (now.member_list.cluster != cluster_)
        throw Error("ZooKeeper has another cluster under the name {} now: restore its data", options_.address.text());
      if (now.member_list.members.at(self_).departure) {
        const std::lock_guard snapshot_lock(mutex_);
        snapshot_ = std::make_shared<const ClusterSnapshot>(now);
        throw Expelled("{} is no longer in the cluster", options_.name);
      }
      if (now.infos.at(self_).process != info.process)
        throw Expelled("another process has taken the place of {}, on a copy of its data directory", options_.name);
    }
    cluster_ = now.member_list.cluster;
    now.member_list.upgrade(options_.name, now.live);
    id = now.member_list.admit(options_.name, directory_);
    const std::string live = znodes::of(znodes::live, id);
    bool is_elected = now.member_list.term.number == 0;
    if (now.live.contains(id)) {
      // A process that locked the same directory is dead, or is this one, since this one holds the lock.
      is_free = !info.directory_lock.empty() && now.infos.at(id).directory_lock == info.directory_lock;
      is_free = is_free || now.infos.at(id).process == info.process;
      if (!is_free) return false;
      operations.push_back({Kind::remove, live});
      if (now.primary_session != 0 && now.member_list.term.primary == id) {
        operations.push_back({Kind::remove, znodes::primary});
        is_elected = now.member_list.members.at(id).stays();
      }
    }
    operations.push_back({now.infos.contains(id) ? Kind::set : Kind::create, znodes::of(znodes::infos, id),
                          ZooKeeper::any_version, info.encode()});
    operations.push_back({.kind = Kind::create_ephemeral, .path = live, .data = MemberReport().encode()});
    if (is_elected) claim_primary_role(now, id, operations);
    return true;
  });
  if (!is_free) return false;
  self_ = id;
  registered_session_ = zookeeper.session();
  written_report_.reset();
  return true;
}

void MemberSession::run(std::stop_token stop) {
  while (!stop.stop_requested()) {
    std::optional<Duration> pause = retry_delay;
    try {
      pause = maintain();
      set_trouble({});
    } catch (const Expelled& reason) {
      lease_.end();
      std::unique_lock lock(mutex_);
      expulsion_ = reason.what();
      lock.unlock();
      options_.on_change();
      return;
    } catch (const Exception& error) {
      lease_.end();
      set_trouble(error.what());
    }
    wakeup_.wait(pause, stop);
  }
}

/// Returns how soon it must run again if nothing changes.
std::optional<Duration> MemberSession::maintain() {
  std::shared_ptr<ZooKeeper> zookeeper = session();
  if (!zookeeper->is_connected()) {
    lease_.end();
    disconnected_since_ = disconnected_since_.value_or(PrimaryLease::now());
    const std::string why = zookeeper->why_unreachable();
    // Only a server can say that a session has expired, and a server that has lost writes refuses the connection
    // instead.
    if (zookeeper->has_expired() || PrimaryLease::now() - *disconnected_since_ > 2 * session_timeout_.load())
      zookeeper = open_session();
    throw Outage(why);
  }
  disconnected_since_.reset();
  if (zookeeper->session() != registered_session_) {
    lease_.end();
    if (!register_member(*zookeeper)) throw Outage("another process has the place of {}", options_.name);
  }

  const ClusterRegistry registry(*zookeeper);
  auto current = std::make_shared<const ClusterSnapshot>(registry.snapshot());
  if (is_candidate_ && current->primary_session == 0 && current->member_list.members.at(self_).stays()) {
    registry.update_members([&](ClusterSnapshot& now, ClusterRegistry::Operations& operations) {
      if (now.primary_session != 0 || !now.member_list.members.at(self_).stays()) return false;
      claim_primary_role(now, self_, operations);
      return true;
    });
    current = std::make_shared<const ClusterSnapshot>(registry.snapshot());
  }
  const std::optional<Duration> pause = maintain_lease(*zookeeper, *current);
  {
    const std::lock_guard lock(mutex_);
    snapshot_ = std::move(current);
  }
  write_info_and_report(*zookeeper);
  return pause;
}

std::optional<Duration> MemberSession::maintain_lease(ZooKeeper& zookeeper, const ClusterSnapshot& current) {
  const Term term = current.member_list.term;
  const bool holds = current.primary_session == registered_session_ && term.primary == self_;
  const bool has_resigned = holds && resigned_term_ == term.number;
  if (!holds || has_resigned ||
      (current.member_list.members.at(self_).drains_to && current.has_candidate_besides(self_))) {
    lease_.end();
    if (has_resigned) std::ignore = zookeeper.commit({znodes::fence(term), {Kind::remove, znodes::primary}});
    return std::nullopt;
  }
  const std::optional<PrimaryLease::Period> period = lease_.period();
  if (const Duration start = PrimaryLease::now(); start >= next_renewal_ || !period || period->term != term) {
    // A read could be answered by a server that is cut off from the others.
    if (!zookeeper.commit({znodes::fence(term), {Kind::check, znodes::primary}})) {
      lease_.end();
      return retry_delay;
    }
    lease_.extend(term, start + zookeeper.timeout() * 2 / 3);
    next_renewal_ = start + zookeeper.timeout() / 6;
  }
  return next_renewal_ - PrimaryLease::now();
}

void MemberSession::write_info_and_report(ZooKeeper& zookeeper) {
  std::unique_lock lock(mutex_);
  const MemberInfo info = info_;
  const MemberReport report = report_;
  lock.unlock();

  const std::string path = znodes::of(znodes::infos, self_);
  const ZooKeeper::Found stored = zookeeper.watched(path);
  if (!stored || MemberInfo::decode(stored->data).process != info.process)
    throw Expelled("another process has taken the place of {}", options_.name);
  const bool is_info_new = stored->data != info.encode();
  if (!is_info_new && written_report_ == report) return;
  written_report_.reset();
  if (!zookeeper.commit({{is_info_new ? Kind::set : Kind::check, path, stored->version, info.encode()},
                         {Kind::set, znodes::of(znodes::live, self_), ZooKeeper::any_version, report.encode()}})) {
    registered_session_ = 0;
    throw Outage("the ephemeral node of {} has gone from ZooKeeper", options_.name);
  }
  written_report_ = report;
}

void MemberSession::become_candidate() {
  is_candidate_ = true;
  wakeup_.set();
}

void MemberSession::resign(const Term& term) {
  if (resigned_term_.exchange(term.number) != term.number) wakeup_.set();
}

void MemberSession::leave() {
  std::shared_ptr<ZooKeeper> zookeeper;
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_leaving_, true)) return;
    if (session_) session_->limit_waits(leave_timeout);
  }
  const bool has_joined = thread_.joinable();
  thread_ = {};
  lease_.end();
  edit_info([](MemberInfo& info) { info.has_stopped = true; });
  {
    const std::lock_guard lock(mutex_);
    zookeeper = std::move(session_);
  }
  try {
    if (has_joined) write_info_and_report(*zookeeper);
  } catch (const Exception& error) {
    // The others then notice that its heartbeats have stopped.
    set_trouble(error.what());
  }
}

std::shared_ptr<const ClusterSnapshot> MemberSession::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

void MemberSession::edit_info(const std::function<void(MemberInfo&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(info_);
  wakeup_.set();
}

void MemberSession::edit_report(const std::function<void(MemberReport&)>& edit) {
  const std::lock_guard lock(mutex_);
  const MemberReport before = report_;
  edit(report_);
  if (report_ != before) wakeup_.set();
}

void MemberSession::set_trouble(std::string trouble) {
  {
    const std::lock_guard lock(mutex_);
    trouble_ = std::move(trouble);
    if (is_leaving_) return;
  }
  options_.on_change();
}

std::string MemberSession::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

std::string MemberSession::expulsion() const {
  const std::lock_guard lock(mutex_);
  return expulsion_;
}

}  // namespace sluice::coordination
