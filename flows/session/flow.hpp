#pragma once

// A flow as the engine runs it: processors, connections and settings, already checked, with its groups flattened. Get
// one from load_flow(), parse_flow() or a FlowBuilder.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {

class Redactor;

struct Settings {
  /// The size of the actors' thread pool. Zero is one thread a core.
  std::size_t threads = 0;
  /// How many sources and sinks may be running at once.
  std::size_t blocking_tasks = 64;
  /// For flowfiles in queues and on their way to the disk. What does not fit is read back from the disk.
  ByteSize memory = mebibytes(64);
  /// Flowfiles past this many in one queue are on the disk alone.
  std::uint64_t swap_threshold = 20'000;
  /// A signal that no one has changed or waited on for this long is dropped, unless it may be a gate.
  Duration signal_retention = std::chrono::days(7);

  /// Sources pause while metadata and live content take more than this. Zero is no limit but the disk's.
  ByteSize disk;
  /// Sources pause while a disk has less than this free, so that the rest can drain. If it is unset, it follows from
  /// the disk's size.
  std::optional<ByteSize> disk_reserve;

  /// Where the repositories are. Empty is inside the data directory.
  std::string metadata_directory;
  std::vector<std::string> content_directories;
  std::vector<std::string> provenance_directories;

  struct Provenance {
    bool enabled = true;
    ByteSize max_size = gibibytes(1);
    Duration max_age = std::chrono::days(30);
    /// Content that no flowfile needs any more is kept within these, and only while live data has room.
    ByteSize content_size = mebibytes(256);
    Duration content_age = std::chrono::hours(12);

    bool operator==(const Provenance&) const = default;
  } provenance;

  struct Cluster {
    Duration heartbeat = std::chrono::seconds(1);
    /// A node that has been silent for this many heartbeats is disconnected.
    std::uint64_t missed_heartbeats = 8;

    bool operator==(const Cluster&) const = default;
  } cluster;

  /// Attributes to mask, besides those with the usual names for credentials. `*` stands for any text.
  std::vector<std::string> secret_attributes;

  WorkerSettings workers;

  bool operator==(const Settings&) const = default;
};

/// What becomes of the flowfiles that take a relationship.
enum class Disposition { connected, terminated, dead_letter, parked };

/// Where one relationship of a processor leads.
struct Route {
  std::string relationship;
  Disposition disposition = Disposition::connected;
  std::vector<std::size_t> connections;  ///< indexes into Flow::connections; each after the first gets clones
};

/// Trying a flowfile again, as it was, instead of letting it take a relationship.
struct Retry {
  std::vector<std::string> relationships;
  std::uint64_t attempts = 10;                  ///< after the first
  Duration backoff = std::chrono::seconds(30);  ///< doubles each time
  Duration max_backoff = std::chrono::minutes(10);
};

/// A processor in a flow.
struct Node {
  std::string name;
  Setup setup;                ///< free of errors; a copy's create() makes the processor
  std::vector<Route> routes;  ///< indexed by Relationship::index
  std::optional<Duration> every;
  /// Instead of `every`: the time of the first scheduled run after a given time. A single pass does not wait for it.
  std::function<TimePoint(TimePoint)> next_turn;
  std::size_t tasks = 1;
  bool disabled = false;
  bool primary_only = false;
  Retry retry;
  /// How long a flowfile waits in its next queue if it is penalized, or takes `failure` into a loop.
  Duration penalty = std::chrono::seconds(30);
  /// spdlog's number for the least level that it logs, if not the engine's.
  std::optional<int> log_level;

  /// All that its work depends on but its routes, secrets too. A reload restarts it if this changes or is empty.
  std::string definition;

  /// What its spec says of a route's relationship. One that the user has named has no marks.
  const RelationshipSpec& spec_of(const Route& route) const;

  /// See RelationshipSpec::counts_as_failure.
  bool counts_as_failure(const Route& route) const;
};

struct FlowService {
  std::shared_ptr<Service> instance;  ///< copies of a flow share it
  std::string definition;             ///< as for a Node
};

/// The numbers are stored on disk.
enum class Prioritizer : std::uint8_t {
  fifo = 0,
  oldest = 1,  ///< by the start of the lineage
  newest = 2,
  priority = 3,  ///< by the attribute `priority`: whole numbers, then text, then none
};

/// How a connection spreads its flowfiles over a cluster.
struct Balance {
  enum class Strategy { none, round_robin, single_node, least_loaded, attribute };
  enum class Compression { none, attributes, all };

  Strategy strategy = Strategy::none;
  std::string attribute;
  Compression compression = Compression::none;
};

struct Connection {
  /// Its identity on disk, unique in the flow: `from -> to`, or `from -> to (relationships)` where several connections
  /// join the same two processors. A name that still repeats gets `(2)` and so on.
  std::string name;
  std::size_t from = 0;  ///< index into Flow::nodes
  std::size_t to = 0;
  std::uint64_t max_count = 10'000;       ///< zero is no limit
  ByteSize max_size = gibibytes(1);       ///< zero is no limit
  std::vector<Prioritizer> prioritizers;  ///< each breaks the ties of the one before; the last ties go by arrival
  std::optional<Duration> expire_after;   ///< flowfiles that entered the flow longer ago are dropped
  Balance balance;
};

/// A group that lets flowfiles in only while it is empty. Its ports are nodes that pass everything on, with one task.
struct ExclusiveGroup {
  enum class Admission {
    one_flowfile,
    one_batch,  ///< until the queues to its inputs are empty
  };

  Admission admission = Admission::one_flowfile;
  /// Flowfiles wait before the outputs until nothing else is left inside. Those queues must have no threshold.
  bool releases_together = false;
  std::vector<std::size_t> members;  ///< indexes into Flow::nodes, with its ports and the members of inner groups
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
};

/// One of the flow's own `inputs` or `outputs`, and not a group's. An application may take it over.
struct FlowPort {
  std::size_t node = 0;   ///< index into Flow::nodes
  bool disabled = false;  ///< as the flow has it; an output's node is also disabled while no application takes from it
};

/// A checked graph, ready to run. A value.
struct Flow {
  std::string name;
  std::string description;
  std::vector<Node> nodes;
  std::vector<Connection> connections;
  std::vector<ExclusiveGroup> exclusive_groups;
  std::vector<FlowPort> inputs;
  std::vector<FlowPort> outputs;
  std::map<std::string, FlowService> services;  ///< those that are in use
  Settings settings;
  /// Its number in a cluster, by which a node tells that another is ahead of it.
  std::uint64_t version = 0;
  /// Masks its secrets in logs and provenance. If it is null, only credentials with the usual names are masked.
  std::shared_ptr<const Redactor> redactor;

  std::optional<std::size_t> find(std::string_view processor) const;

  /// For each node, whether a flowfile can get there from `node`, which includes `node` itself.
  std::vector<bool> reachable_from(std::size_t node) const;
};

/// The relationships that `name` stands for in a property of the processor `node`, each as `processor.relationship`.
/// The name is that or a processor's alone, and is looked for in the node's group and then in those around it.
std::vector<std::string> relationships_named(const Flow& flow, std::size_t node, std::string_view name);

}  // namespace sluice
