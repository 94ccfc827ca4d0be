#pragma once

// Real engines on one simulation, with a network that loses, repeats and delays their messages, and a plain table in
// place of ZooKeeper.

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include <sluice/actors/cluster/cluster_link.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/host/simulation.hpp>
#include <sluice/flows/sdk/catalog.hpp>

#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

class SimulatedCluster {
 public:
  /// `#{dir}` is a scratch directory that all nodes share. Members count from 1, and the first is the primary.
  SimulatedCluster(std::string_view json, std::size_t nodes, std::uint64_t seed,
                   const Catalog& catalog = Catalog::built_in());
  ~SimulatedCluster();

  MemberId add_node();
  Engine& engine(MemberId member);
  bool is_up(MemberId member) const;
  const cluster::ClusterView& view() const { return view_; }

  /// Those that have not left.
  std::vector<MemberId> members() const;

  /// The others go on thinking that it is there, until notice().
  void crash(MemberId member);
  void start(MemberId member);

  /// Marks those that are down as disconnected, and elects another primary if need be.
  void notice();
  void elect(MemberId member);

  /// The drain goes on by itself, through crashes too.
  void drain(MemberId member, MemberId drain_target);
  bool is_draining() const;
  void forget(MemberId member, MemberId drain_target);

  /// Takes effect on each node that is up, and on the others at their start.
  void load(std::string_view json, const std::vector<MemberId>& members);
  void load(Flow flow, const std::vector<MemberId>& members);

  /// One thing happens: an actor runs, a message meets its fate, time passes, or a node hears of a change.
  void step();
  void steps(std::size_t count);

  /// Until nothing moves any more, without faults. With `flushes`, partial bins go too.
  void settle(bool flushes = false);

  /// Starts all, lets all finish, and then lets through the disabled processor `end` what is queued for it, by node.
  std::map<MemberId, std::vector<Input>> finish();
  std::vector<Input> dead_letters();

  /// What `sluice check` would find, and what remains. It stops all nodes.
  std::vector<std::string> leftovers();

  ScratchDirectory directory;
  host::Simulation simulation;
  Sources sources = Sources::single_pass;
  std::size_t fault_odds = 8;  ///< one message in so many is lost, one repeated and one overtaken; zero for none
  std::ostringstream log;
  std::uint64_t bytes_sent = 0;

 private:
  struct Node;
  struct Message {
    MemberId from;
    MemberId to;
    std::string bytes;
  };
  struct StateRequest {
    MemberId from;
    Term term;
    std::uint64_t number;
    cluster::StateChanges changes;
  };

  bool happens() { return fault_odds > 0 && random_() % fault_odds == 0; }
  void deliver();
  void keep_state();
  void inform(MemberId member);
  bool run_out();

  std::mt19937_64 random_;
  Catalog catalog_;
  Flow flow_;
  cluster::ClusterView view_;
  std::deque<Message> network_;
  std::deque<StateRequest> requests_;
  cluster::StateRecords state_;
  std::map<MemberId, std::uint64_t> last_kept_;
  std::map<MemberId, std::unique_ptr<Node>> nodes_;
};

}  // namespace sluice::testing
