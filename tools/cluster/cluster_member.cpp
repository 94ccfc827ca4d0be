#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/cluster/cluster_member.hpp>

namespace sluice::cluster_tools {
namespace {

using coordination::ClusterSnapshot;
using coordination::MemberInfo;
using coordination::MemberReport;

/// How long a node that joins waits for links to the others, so that its first flowfiles are balanced too.
constexpr Duration wait_for_peers = std::chrono::milliseconds(500);
constexpr std::size_t max_early_messages = 32;

Duration session_timeout_for(const Settings::Cluster& timing) {
  return std::min<Duration>(timing.heartbeat, std::chrono::hours(1)) *
         static_cast<std::int64_t>(timing.missed_heartbeats);
}

}  // namespace

ClusterMember::ClusterMember(Options options)
    : options_(std::move(options)),
      troubles_(options_.logger,
                [this](std::vector<std::string> all) {
                  session_.edit_report([&](MemberReport& report) { report.troubles = std::move(all); });
                }),
      session_({options_.address, options_.cluster_options.node, session_timeout_for(options_.timing),
                [this] { on_session_change(); }}),
      state_([this] { return session_.session(); }),
      flow_(session_, troubles_, [this](const operate::Revision& revision) { on_running(revision); }),
      requests_([this](MemberId to, cluster::HeartbeatMesh::Kind kind, std::string text) {
        mesh_.send(to, kind, std::move(text));
      }),
      mesh_({options_.cluster_options.node, options_.cluster_options.credentials, options_.cluster_options.listen,
             options_.logger},
            options_.timing,
            {[this](MemberId from, cluster::HeartbeatMesh::Kind kind, std::string text) {
               on_message(from, kind, std::move(text));
             },
             [this] { refresh(); }}) {}

ClusterMember::~ClusterMember() {
  // The parts' threads call each other, so all must stop before the first part is destroyed.
  mesh_.stop();
  session_.leave();
  requests_.stop();
  const std::lock_guard lock(view_mutex_);
  self_ = 0;
}

ClusterMember::Running::Running(ClusterMember& member, Engine& engine, operate::Deployment& deployment)
    : member_(member), engine_(engine) {
  cluster::ClusterNode* node = engine.cluster_node();
  if (node == nullptr) throw Error("the engine was not started as a node of a cluster");
  member.attach(node);
  member.state_.start([node](std::uint64_t number, bool is_stored) { node->on_state_stored(number, is_stored); });
  role_controller_.emplace(cluster::RoleController::Parts{
      member.self_, *node, member.session_, [&member] { return member.refresh(); },
      [&member] { return member.state_.read(); }, member.troubles_, *member.options_.logger, member.session_changed_});
  member.mesh_.start();
  member.session_.become_candidate();
  member.flow_.start(deployment);
}

ClusterMember::Running::~Running() {
  engine_.abandon();
  member_.mesh_.stop();
  member_.session_.leave();
  role_controller_.reset();
  member_.flow_.stop();
  member_.state_.stop();
  member_.attach(nullptr);
}

cluster::ClusterLink::JoinResult ClusterMember::join(const std::string& directory_identity) {
  options_.on_locked();
  self_ = session_.join(directory_identity,
                        {.directory_lock = directory_lock_id(options_.data_directory),
                         .address = dialled_address(options_.cluster_options, mesh_.port()),
                         .flow_version = options_.flow_version},
                        options_.gives_up);
  const std::shared_ptr<const ClusterSnapshot> snapshot = refresh();
  mesh_.await_others(wait_for_peers);
  refresh();
  const std::lock_guard lock(view_mutex_);
  return {snapshot->member_list.cluster, self_, view_};
}

void ClusterMember::attach(cluster::ClusterNode* node) {
  const std::lock_guard view_lock(view_mutex_);
  const std::lock_guard node_lock(node_mutex_);
  node_ = node;
  if (node == nullptr) return;
  node->set_view(view_);
  for (auto& [from, message] : std::exchange(early_, {})) node->receive(from, std::move(message));
}

void ClusterMember::on_message(MemberId from, cluster::HeartbeatMesh::Kind kind, std::string message) {
  if (kind != cluster::HeartbeatMesh::Kind::engine) return requests_.receive(from, kind, std::move(message));
  const std::shared_lock lock(node_mutex_);
  if (node_ != nullptr) return node_->receive(from, std::move(message));
  const std::lock_guard early_lock(early_mutex_);
  if (early_.size() < max_early_messages) early_.emplace_back(from, std::move(message));
}

void ClusterMember::on_session_change() {
  troubles_.set(cluster::NodeTroubles::Cause::zookeeper, session_.trouble());
  refresh();
  session_changed_.set();
  flow_.on_snapshot_change();
}

void ClusterMember::on_running(const operate::Revision& revision) {
  const Settings::Cluster& timing = revision.checked.flow->settings.cluster;
  mesh_.set_timing(timing);
  session_.set_session_timeout(session_timeout_for(timing));
  session_.edit_info([&](MemberInfo& info) { info.flow_version = revision.number; });
}

/// Brings the links and the engine's view up to the latest snapshot, which it returns.
std::shared_ptr<const ClusterSnapshot> ClusterMember::refresh() {
  const std::lock_guard lock(view_mutex_);
  std::shared_ptr<const ClusterSnapshot> snapshot = session_.snapshot();
  if (self_ == 0) return snapshot;
  mesh_.update_peers(*snapshot, self_);
  look_for_ending(*snapshot);
  coordination::MemberList::Ids connected = mesh_.connected();
  if (snapshot->member_list_version == view_version_ && connected == connected_) return snapshot;

  cluster::ClusterView view = snapshot->view();
  for (auto& [id, member] : view.members) member.is_connected = id == self_ || connected.contains(id);
  log_changes(view);
  view_ = std::move(view);
  view_version_ = snapshot->member_list_version;
  connected_ = std::move(connected);
  // Only attach() changes it, under both locks.
  if (node_ != nullptr) node_->set_view(view_);
  session_.edit_report([&](MemberReport& report) { report.connected = connected_; });
  return snapshot;
}

void ClusterMember::log_changes(const cluster::ClusterView& view) const {
  spdlog::logger& logger = *options_.logger;
  for (const auto& [id, now] : view.members) {
    const auto before = view_.members.find(id);
    const cluster::Member was =
        before != view_.members.end() ? before->second : cluster::Member{.departure = now.departure};
    if (now.departure) {
      if (!was.departure) logger.info("{} has left the cluster", now.name);
      continue;
    }
    if (now.drains_to && !was.drains_to) logger.info("{} drains to {}", now.name, view.members.at(*now.drains_to).name);
    if (id == self_ || now.is_connected == was.is_connected) continue;
    now.is_connected ? logger.info("{} is connected", now.name) : logger.warn("{} is disconnected", now.name);
  }
  if (view.term != view_.term && view.term.primary != self_)
    logger.info("{} is the primary, in term {}", view.members.at(view.term.primary).name, view.term.number);
}

void ClusterMember::look_for_ending(const ClusterSnapshot& snapshot) {
  if (ending_) return;
  const std::string& name = options_.cluster_options.node;
  if (snapshot.member_list.members.at(self_).departure) {
    if (snapshot.drain_records.at(self_).empty()) {
      ending_ = {false, fmt::format("the cluster has forgotten {}", name)};
    } else {
      ending_ = {true};
    }
  } else if (std::string reason = session_.expulsion(); !reason.empty()) {
    ending_ = {false, std::move(reason)};
  } else if (snapshot.member_list_version != view_version_ && !snapshot.member_list.revoked.empty()) {
    try {
      // A renewed certificate is used by the next link, so it is the one on the disk that counts.
      check_not_revoked(wire::CredentialsDirectory(options_.cluster_options.credentials).verify(name),
                        snapshot.member_list);
    } catch (const Revoked& revoked) {
      ending_ = {false, revoked.what()};
    } catch (const Exception& error) {
      options_.logger->warn("cannot tell whether this node's certificate is revoked: {}", error.what());
    }
  }
}

std::optional<ClusterMember::Ending> ClusterMember::ending() const {
  const std::lock_guard lock(view_mutex_);
  return ending_;
}

std::string ClusterMember::title() const {
  return fmt::format("as {} of the cluster {}", options_.cluster_options.node, cluster_name());
}

void ClusterMember::announce_page(const std::string& url) {
  session_.edit_info([&](MemberInfo& info) { info.page = url; });
}

void ClusterMember::send(MemberId to, std::string message) {
  mesh_.send(to, cluster::HeartbeatMesh::Kind::engine, std::move(message));
}

bool ClusterMember::holds_lease(const Term& term) const {
  const std::optional<coordination::PrimaryLease::Period> period = session_.lease().period();
  return period && period->term == term;
}

void ClusterMember::store_state(const Term& term, std::uint64_t number, cluster::StateChanges changes) {
  state_.store(term, number, std::move(changes));
}

std::vector<cluster::Peers::Status> ClusterMember::nodes() const {
  const std::shared_ptr<const ClusterSnapshot> snapshot = session_.snapshot();
  const coordination::MemberList::Ids connected = mesh_.connected();
  std::map<std::string, wire::Links::Traffic> links = mesh_.traffic();
  std::map<MemberId, cluster::PeerTraffic> traffic;
  if (const std::shared_lock lock(node_mutex_); node_ != nullptr) traffic = node_->traffic();

  std::vector<Status> nodes;
  for (const auto& [id, entry] : snapshot->member_list.members) {
    if (entry.departure) continue;
    const MemberInfo& info = snapshot->infos.at(id);
    nodes.push_back({.name = entry.name,
                     .is_self = id == self_,
                     .is_primary = snapshot->primary_session != 0 && id == snapshot->member_list.term.primary,
                     .is_connected = id == self_ || connected.contains(id),
                     .is_draining = entry.drains_to.has_value(),
                     .flow_version = info.flow_version,
                     .address = info.address,
                     .page = info.page,
                     .last_heard = mesh_.last_heard(id),
                     .link = links[entry.name],
                     .traffic = traffic[id]});
  }
  std::ranges::sort(nodes, {}, &Status::name);
  return nodes;
}

std::vector<std::string> ClusterMember::troubles() const {
  std::vector<std::string> all = troubles_.all();
  for (const Status& node : nodes()) {
    if (node.is_connected || node.traffic.unconfirmed == 0) continue;
    all.push_back(fmt::format(
        "flowfiles or counts wait for the node {}, which is disconnected: start it, or check the link to {}",
        quote(node.name), printable(node.address)));
  }
  return all;
}

void ClusterMember::answer_with(std::function<std::string(const std::string&)> answer) {
  requests_.answer_with(std::move(answer));
}

std::map<std::string, std::string> ClusterMember::ask_all(const std::string& question, Duration timeout) {
  std::map<MemberId, std::string> answers = requests_.ask(mesh_.connected(), question, timeout);
  const std::shared_ptr<const ClusterSnapshot> snapshot = session_.snapshot();
  std::map<std::string, std::string> by_name;
  for (auto& [id, answer] : answers) by_name[snapshot->member_list.members.at(id).name] = std::move(answer);
  return by_name;
}

}  // namespace sluice::cluster_tools
