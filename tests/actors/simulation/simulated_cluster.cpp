#include "tests/actors/simulation/simulated_cluster.hpp"

#include <algorithm>

#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sluice/actors/admin/store_check.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::testing {

using namespace std::chrono_literals;

struct SimulatedCluster::Node final : cluster::ClusterLink {
  Node(SimulatedCluster& whole, MemberId id) : cluster(whole), self(id) {}

  JoinResult join(const std::string& /*directory_identity*/) override { return {"simulated", self, cluster.view_}; }
  bool holds_lease(const Term& term) const override { return term == cluster.view_.term; }

  void send(MemberId to, std::string message) override {
    cluster.bytes_sent += message.size();
    cluster.network_.push_back({self, to, std::move(message)});
  }
  void store_state(const Term& term, std::uint64_t number, cluster::StateChanges changes) override {
    cluster.requests_.push_back({self, term, number, std::move(changes)});
  }

  std::string data() const { return cluster.directory / fmt::format("data{}", self); }

  SimulatedCluster& cluster;
  const MemberId self;
  std::vector<Input> passed;
  std::unique_ptr<Engine> engine;
};

SimulatedCluster::SimulatedCluster(std::string_view json, std::size_t nodes, std::uint64_t seed, const Catalog& catalog)
    : simulation(std::chrono::system_clock::now(), seed), random_(seed), catalog_(catalog), view_{{}, {1, 1}, 1} {
  load(json, {});
  while (nodes_.size() < nodes) add_node();
}

SimulatedCluster::~SimulatedCluster() = default;

void SimulatedCluster::load(std::string_view json, const std::vector<MemberId>& members) {
  LoadOptions options{.catalog = &catalog_, .allow_loose_ends = true};
  if (json.find("#{dir}") != std::string_view::npos) options.parameters["dir"] = directory.path();
  load(parse_flow(json, options), members);
}

void SimulatedCluster::load(Flow flow, const std::vector<MemberId>& members) {
  flow.version = flow_.version + 1;
  flow_ = std::move(flow);
  for (const MemberId member : members) engine(member).reload(flow_);
}

MemberId SimulatedCluster::add_node() {
  const auto id = static_cast<MemberId>(nodes_.size() + 1);
  view_.members[id] = {id, fmt::format("n{}", id)};
  nodes_[id] = std::make_unique<Node>(*this, id);
  return id;
}

Engine& SimulatedCluster::engine(MemberId member) {
  start(member);
  return *nodes_.at(member)->engine;
}

bool SimulatedCluster::is_up(MemberId member) const { return nodes_.at(member)->engine != nullptr; }

std::vector<MemberId> SimulatedCluster::members() const {
  std::vector<MemberId> all;
  for (const auto& [id, member] : view_.members) {
    if (!member.departure) all.push_back(id);
  }
  return all;
}

void SimulatedCluster::start(MemberId member) {
  Node& node = *nodes_.at(member);
  if (node.engine) return;
  view_.members[member].is_connected = true;
  if (view_.term.primary == member) ++view_.term.number;
  const auto sink = std::make_shared<spdlog::sinks::ostream_sink_mt>(log);
  const auto observer = [&node](const Passage& passage) {
    if (passage.processor != "end") return;
    for (const FlowFile& flowfile : passage.batch.flowfiles()) {
      node.passed.push_back({flowfile.attributes(), flowfile.content().text()});
    }
  };
  node.engine = std::make_unique<Engine>(
      flow_, EngineOptions{.data_directory = node.data(),
                           .sources = sources,
                           .logger = std::make_shared<spdlog::logger>(view_.members[member].name, sink),
                           .simulation = &simulation,
                           .cluster = &node,
                           .observer = observer});
}

void SimulatedCluster::crash(MemberId member) {
  if (!is_up(member)) return;
  engine(member).abandon();
  nodes_.at(member)->engine.reset();
  // Its session goes with it.
  std::erase_if(requests_, [&](const StateRequest& request) { return request.from == member; });
}

void SimulatedCluster::elect(MemberId member) { view_.term = {view_.term.number + 1, member}; }

void SimulatedCluster::notice() {
  for (auto& [id, member] : view_.members) member.is_connected = is_up(id);
  for (const auto& [id, member] : view_.members) {
    if (!view_.members[view_.term.primary].takes_work() && member.takes_work()) elect(id);
  }
}

void SimulatedCluster::drain(MemberId member, MemberId drain_target) {
  view_.members[member].drains_to = drain_target;
  if (view_.term.primary == member) elect(drain_target);
}

bool SimulatedCluster::is_draining() const {
  return std::ranges::any_of(view_.members, [](const auto& it) { return it.second.drains_to && !it.second.departure; });
}

void SimulatedCluster::forget(MemberId member, MemberId drain_target) {
  crash(member);
  notice();
  view_.members[member].departure = {drain_target, view_.term};
}

void SimulatedCluster::inform(MemberId member) {
  if (!is_up(member)) return;
  cluster::ClusterNode& node = *engine(member).cluster_node();
  node.set_view(view_);
  view_.term.primary == member ? node.lead(state_) : node.follow();
  const std::optional<MemberId> drain_target = view_.members[member].drains_to;
  if (!drain_target) return;
  if (const std::optional<std::string> drain_record = node.continue_drain().drain_record) {
    view_.members[member].departure = {*drain_target, view_.term, *drain_record};
    crash(member);
  }
}

void SimulatedCluster::deliver() {
  if (happens()) std::swap(network_.front(), network_[random_() % network_.size()]);
  Message message = std::move(network_.front());
  network_.pop_front();
  if (happens()) network_.push_back(message);
  if (!happens() && is_up(message.to))
    engine(message.to).cluster_node()->receive(message.from, std::move(message.bytes));
}

void SimulatedCluster::keep_state() {
  const StateRequest request = std::move(requests_.front());
  requests_.pop_front();
  if (happens()) return;
  std::uint64_t& last = last_kept_[request.from];
  if (request.number > last && request.term == view_.term) {
    last = request.number;
    for (const auto& [key, value] : request.changes) value ? void(state_[key] = *value) : void(state_.erase(key));
  }
  if (!happens()) engine(request.from).cluster_node()->on_state_stored(request.number, request.number <= last);
}

void SimulatedCluster::step() {
  const std::uint64_t lot = random_() % 100;
  if (lot == 0) return inform(static_cast<MemberId>(1 + random_() % nodes_.size()));
  if (lot == 1) return simulation.skip(100ms);
  if (lot < 5 && !requests_.empty()) return keep_state();
  if ((lot < 20 || !simulation.step()) && !network_.empty()) deliver();
}

void SimulatedCluster::steps(std::size_t count) {
  for (; count > 0; --count) step();
}

/// Returns whether any flowfile or message moved.
bool SimulatedCluster::run_out() {
  const auto transactions = [&] {
    std::uint64_t sum = 0;
    for (const MemberId member : members()) sum += is_up(member) ? engine(member).statistics().transactions : 0;
    return sum;
  };
  const std::uint64_t before = transactions();
  const std::size_t present = members().size();
  for (const MemberId member : members()) inform(member);
  for (int round = 0; round < 12; ++round) {
    simulation.skip(round < 10 ? 60ms : 2s);
    while (simulation.step() || !network_.empty() || !requests_.empty()) {
      if (!network_.empty()) deliver();
      if (!requests_.empty()) keep_state();
    }
  }
  return transactions() != before || members().size() != present;
}

void SimulatedCluster::settle(bool flushes) {
  const std::size_t odds = std::exchange(fault_odds, 0);
  notice();
  // A drain takes a round for each step, and one of them may only wait.
  for (int quiet = 0, rounds = 0; quiet < 2 && rounds < 500; ++rounds) {
    quiet = run_out() ? 0 : quiet + 1;
    if (quiet == 0 || !flushes) continue;
    for (const MemberId member : members()) {
      const std::uint64_t before = engine(member).statistics().transactions;
      engine(member).drain(10s);
      if (engine(member).statistics().transactions != before) quiet = 0;
    }
  }
  fault_odds = odds;
}

std::map<MemberId, std::vector<Input>> SimulatedCluster::finish() {
  for (const MemberId member : members()) start(member);
  settle(true);
  std::map<MemberId, std::vector<Input>> passed;
  for (const MemberId member : members()) engine(member).set_running("end", true);
  settle();
  for (const MemberId member : members()) passed[member] = std::exchange(nodes_[member]->passed, {});
  return passed;
}

std::vector<Input> SimulatedCluster::dead_letters() {
  std::vector<Input> all;
  for (const MemberId member : members()) {
    for (const DeadLetter& letter : engine(member).dead_letters()) {
      all.push_back({letter.flowfile.attributes(), letter.flowfile.content().text()});
      all.back().attributes["reason"] = letter.reason;
    }
  }
  return all;
}

std::vector<std::string> SimulatedCluster::leftovers() {
  std::vector<std::string> found;
  for (const MemberId member : members()) {
    nodes_[member]->engine.reset();
    const store::Store store(nodes_[member]->data(), simulation.environment().files(), store::Store::Access::read_only);
    const auto add = [&](const std::string& what) { found.push_back(fmt::format("n{}: {}", member, what)); };
    for (const recovery::Finding& finding : admin::check_store(store, {}).verification.findings) add(finding.message);
    for (const auto& [queue, total] : store::read_totals(store))
      add(fmt::format("{} {}", total.load.count, queue.where()));
    store::read_outbox_keys(
        store, [&](MemberId to, std::uint64_t) { return add(fmt::format("a message for {}", to)), false; });
    store.scan_keys(store::descendants_prefix, {},
                    [&](std::string_view) { return add("a count in the descendant tracker"), false; });
  }
  return found;
}

}  // namespace sluice::testing
