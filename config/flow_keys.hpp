#pragma once

// The keys of a flow file. The reader and the JSON Schema both follow from these tables.

#include <array>
#include <span>
#include <string_view>

#include <sluice/config/json_reader.hpp>

namespace sluice {

/// What a key holds. `comment` is free text and `point` is two numbers: both are for people, and only checked.
enum class Shape { text, names, boolean, count, size, duration, nested, comment, point };

struct Key {
  std::string_view name;
  Shape shape;
  std::string_view summary;
  bool required = false;
};

/// With those of its groups. The names at a connection's ends make its key on disk, which has 511 bytes at most.
inline constexpr std::size_t max_name_bytes = 200;

inline constexpr Key comment_key{"comment", Shape::comment, "A note for people."};
inline constexpr Key position_key{"position", Shape::point, "Where it is drawn, as [x, y]."};
inline constexpr Key terminated_outputs_key{"terminate", Shape::names,
                                            "The outputs whose flowfiles are finished with."};

/// A group has these too.
inline constexpr std::array flow_keys{
    Key{"$schema", Shape::text, "Where an editor finds the JSON Schema."},
    Key{"name", Shape::text, "The flow's name."},
    Key{"description", Shape::text, "What the flow does."},
    Key{"parameters", Shape::nested, "Names and their defaults, used as #{name}."},
    Key{"services", Shape::nested, "What processors share, such as record readers, by name."},
    Key{"processors", Shape::nested, "The processors, by name."},
    Key{"connections", Shape::nested, "The queues between the processors."},
    Key{"settings", Shape::nested, "What the engine may use of the machine."},
    Key{"groups", Shape::nested, "Nested flows, by name. A port is addressed as group/port."},
    Key{"inputs", Shape::nested, "The ports by which flowfiles enter a group."},
    Key{"outputs", Shape::nested, "The ports by which flowfiles leave a group."},
    terminated_outputs_key,
    Key{"concurrency", Shape::nested, "How much a group lets in before it must be empty again."},
    Key{"outbound", Shape::nested, "Whether flowfiles leave a group as they come, or together."},
    Key{"labels", Shape::nested, "Notes on the drawing of the flow."},
    comment_key,
    position_key,
};

inline constexpr std::array<std::string_view, 3> concurrency_names{"unbounded", "one_flowfile", "one_batch"};
inline constexpr std::array<std::string_view, 2> outbound_names{"stream", "batch"};

inline constexpr std::array group_file_keys{
    Key{"file", Shape::text, "The flow file that holds the group.", true},
    Key{"parameters", Shape::nested, "Values for that file's parameters."},
    terminated_outputs_key,
    comment_key,
    position_key,
};

inline constexpr std::array port_keys{
    Key{"disabled", Shape::boolean, "Passes nothing on. Its queues keep their flowfiles."},
    comment_key,
    position_key,
};

inline constexpr std::array label_keys{
    Key{"text", Shape::comment, "What it says.", true},
    position_key,
    Key{"size", Shape::point, "As [width, height]."},
};

inline constexpr std::array parameter_keys{
    Key{"env", Shape::text, "The environment variable that holds the value, if it is set."},
    Key{"file", Shape::text, "The file that holds the value otherwise."},
    Key{"value", Shape::nested, "The value otherwise."},
    Key{"secret", Shape::boolean, "Whether the value is never shown. True by default with env or file."},
    comment_key,
};

inline constexpr std::array service_keys{
    Key{"type", Shape::nested, "The kind of service.", true},
    Key{"properties", Shape::nested, "The type's properties, by name."},
    comment_key,
};

inline constexpr std::array<std::string_view, 6> log_level_names{"trace", "debug", "info", "warn", "error", "off"};

inline constexpr std::array processor_keys{
    Key{"type", Shape::nested, "The kind of processor.", true},
    Key{"properties", Shape::nested, "The type's properties, by name."},
    Key{"terminate", Shape::names, "The relationships whose flowfiles are finished with."},
    Key{"every", Shape::duration, "The time between turns."},
    Key{"tasks", Shape::count, "How many runs may be under way at once."},
    Key{"primary_only", Shape::boolean, "Runs on the primary node only. A lone node is the primary."},
    Key{"disabled", Shape::boolean, "Does not run. Its queues keep their flowfiles."},
    Key{"retry", Shape::nested, "Tries a flowfile again instead of letting it take a relationship."},
    Key{"penalty", Shape::duration, "How long a flowfile that it penalizes rests in its next queue."},
    Key{"cron", Shape::text, "Instead of every: the times of its turns, in Quartz's notation."},
    Key{"time_zone", Shape::text, "The zone of cron, if not the machine's."},
    Key{"log_level", Shape::text, "The least that it logs, if not what --log-level says."},
    comment_key,
    position_key,
};

inline constexpr std::array retry_keys{
    Key{"on", Shape::names, "The relationship, or a list of them.", true},
    Key{"attempts", Shape::count, "How many more times a flowfile is tried after the first."},
    Key{"backoff", Shape::duration, "The pause before the first retry. It doubles each time."},
    Key{"max_backoff", Shape::duration, "The longest pause."},
};

/// Indexed by Prioritizer.
inline constexpr std::array<std::string_view, 4> prioritizer_names{"fifo", "oldest", "newest", "priority"};

/// Indexed by Balance::Compression.
inline constexpr std::array<std::string_view, 3> compression_names{"none", "attributes", "all"};

/// In the order of Balance::Strategy.
inline constexpr std::array<std::string_view, 3> balance_names{"round_robin", "single_node", "least_loaded"};
inline constexpr std::array balance_keys{
    Key{"attribute", Shape::text, "Flowfiles that agree on this attribute go to the same node.", true},
};

inline constexpr std::array connection_keys{
    Key{"from", Shape::text, "The processor or port that fills the queue.", true},
    Key{"on", Shape::names, "The relationship, or a list of them. A port needs none."},
    Key{"to", Shape::text, "The processor or port that empties the queue.", true},
    Key{"max_count", Shape::count, "Back pressure starts at this many flowfiles. 0 is no limit."},
    Key{"max_size", Shape::size, "Back pressure starts at this much content. 0 B is no limit."},
    Key{"prioritizers", Shape::nested, "The order of the queue. Each breaks the ties of the one before."},
    Key{"expire_after", Shape::duration, "Flowfiles that entered the flow longer ago are dropped. 0 sec is never."},
    Key{"balance", Shape::nested, "How flowfiles are spread over a cluster. On a lone node they stay."},
    Key{"compress", Shape::nested, "What is compressed of the flowfiles that go to another node."},
    comment_key,
};

inline constexpr std::array settings_keys{
    Key{"threads", Shape::count, "The size of the thread pool. 0 is one thread a core."},
    Key{"blocking_tasks", Shape::count, "How many sources and sinks may be at work at once."},
    Key{"memory", Shape::size, "The memory for flowfiles in queues and on their way to the disk."},
    Key{"swap_threshold", Shape::count, "Flowfiles past this many in one queue are on the disk alone."},
    Key{"signal_retention", Shape::duration, "How long a signal lasts that no one changes or waits on."},
    Key{"disk", Shape::size, "Sources pause while metadata and live content take more. 0 B is no limit."},
    Key{"disk_reserve", Shape::size, "Sources pause while a disk has less than this free."},
    Key{"metadata_directory", Shape::text, "Where the metadata is, if not in the data directory."},
    Key{"content_directories", Shape::names, "Where content is, if not in the data directory."},
    Key{"provenance_directories", Shape::names, "Where provenance is, if not in the data directory."},
    Key{"provenance", Shape::nested, "What is kept of the flowfiles' history."},
    Key{"cluster", Shape::nested, "How the nodes of a cluster watch each other."},
};

inline constexpr std::array cluster_keys{
    Key{"heartbeat", Shape::duration, "The time between a node's signs of life."},
    Key{"missed_heartbeats", Shape::count, "A node that misses this many in a row is disconnected."},
};

inline constexpr std::array provenance_keys{
    Key{"enabled", Shape::boolean, "Whether events are recorded."},
    Key{"max_size", Shape::size, "The oldest events are dropped to stay within this."},
    Key{"max_age", Shape::duration, "Older events are dropped."},
    Key{"content_size", Shape::size, "How much content is kept that no flowfile needs any more. 0 B is none."},
    Key{"content_age", Shape::duration, "How long that content is kept."},
};

/// Refuses keys that are unknown, repeated or missing, and checks comments and points. Returns whether it is an object.
bool check_keys(JsonReader& reader, const Json& object, std::string_view what, std::span<const Key> keys);

}  // namespace sluice
