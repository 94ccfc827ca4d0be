#pragma once

// The keys of a flow file. The reader and the JSON Schema both follow from these tables.

#include <array>
#include <span>
#include <string_view>

#include <sluice/config/flow/config_reader.hpp>

namespace sluice {

/// What a key holds. `comment` is free text and `point` is two numbers: both are for people, and only checked.
enum class KeyShape { text, names, boolean, count, size, duration, nested, comment, point };

struct Key {
  std::string_view name;
  KeyShape shape;
  std::string_view summary;
  bool required = false;
};

/// With those of its groups. The names at a connection's ends make its key on disk, which has 511 bytes at most.
inline constexpr std::size_t max_name_bytes = 200;

inline constexpr Key comment_key{"comment", KeyShape::comment, "A note for people."};
inline constexpr Key position_key{"position", KeyShape::point, "Where it is drawn, as [x, y]."};
inline constexpr Key terminated_outputs_key{"terminate", KeyShape::names,
                                            "The outputs whose flowfiles are finished with."};

/// A group has these too.
inline constexpr std::array flow_keys{
    Key{"$schema", KeyShape::text, "Where an editor finds the JSON Schema."},
    Key{"name", KeyShape::text, "The flow's name."},
    Key{"description", KeyShape::text, "What the flow does."},
    Key{"parameters", KeyShape::nested, "Names and their defaults, used as #{name}."},
    Key{"services", KeyShape::nested, "What processors share, such as record readers, by name."},
    Key{"processors", KeyShape::nested, "The processors, by name."},
    Key{"connections", KeyShape::nested, "The queues between the processors."},
    Key{"settings", KeyShape::nested, "What the engine may use of the machine."},
    Key{"groups", KeyShape::nested, "Nested flows, by name. A port is addressed as group/port."},
    Key{"inputs", KeyShape::nested, "The ports by which flowfiles enter a group."},
    Key{"outputs", KeyShape::nested, "The ports by which flowfiles leave a group."},
    terminated_outputs_key,
    Key{"concurrency", KeyShape::nested, "How much a group lets in before it must be empty again."},
    Key{"outbound", KeyShape::nested, "Whether flowfiles leave a group as they come, or together."},
    Key{"labels", KeyShape::nested, "Notes on the drawing of the flow."},
    comment_key,
    position_key,
};

inline constexpr std::array<std::string_view, 3> concurrency_names{"unbounded", "one_flowfile", "one_batch"};
inline constexpr std::array<std::string_view, 2> outbound_names{"stream", "batch"};

inline constexpr std::array group_file_keys{
    Key{"file", KeyShape::text, "The flow file that holds the group.", true},
    Key{"parameters", KeyShape::nested, "Values for that file's parameters."},
    terminated_outputs_key,
    comment_key,
    position_key,
};

inline constexpr std::array port_keys{
    Key{"disabled", KeyShape::boolean, "Passes nothing on. Its queues keep their flowfiles."},
    comment_key,
    position_key,
};

inline constexpr std::array label_keys{
    Key{"text", KeyShape::comment, "What it says.", true},
    position_key,
    Key{"size", KeyShape::point, "As [width, height]."},
};

inline constexpr std::array parameter_keys{
    Key{"env", KeyShape::text, "The environment variable that holds the value, if it is set."},
    Key{"file", KeyShape::text, "The file that holds the value otherwise."},
    Key{"value", KeyShape::nested, "The value otherwise."},
    Key{"secret", KeyShape::boolean, "Whether the value is never shown. True by default with env or file."},
    comment_key,
};

inline constexpr std::array service_keys{
    Key{"type", KeyShape::nested, "The kind of service.", true},
    Key{"properties", KeyShape::nested, "The type's properties, by name."},
    comment_key,
};

inline constexpr std::array<std::string_view, 6> log_level_names{"trace", "debug", "info", "warn", "error", "off"};

inline constexpr std::array processor_keys{
    Key{"type", KeyShape::nested, "The kind of processor.", true},
    Key{"properties", KeyShape::nested, "The type's properties, by name."},
    Key{"terminate", KeyShape::names, "The relationships whose flowfiles are finished with."},
    Key{"every", KeyShape::duration, "The time between turns."},
    Key{"tasks", KeyShape::count, "How many runs may be under way at once."},
    Key{"primary_only", KeyShape::boolean, "Runs on the primary node only. A lone node is the primary."},
    Key{"disabled", KeyShape::boolean, "Does not run. Its queues keep their flowfiles."},
    Key{"retry", KeyShape::nested, "Tries a flowfile again instead of letting it take a relationship."},
    Key{"penalty", KeyShape::duration, "How long a flowfile that it penalizes rests in its next queue."},
    Key{"cron", KeyShape::text, "Instead of every: the times of its turns, in Quartz's notation."},
    Key{"time_zone", KeyShape::text, "The zone of cron, if not the machine's."},
    Key{"log_level", KeyShape::text, "The least that it logs, if not what --log-level says."},
    comment_key,
    position_key,
};

inline constexpr std::array retry_keys{
    Key{"on", KeyShape::names, "The relationship, or a list of them.", true},
    Key{"attempts", KeyShape::count, "How many more times a flowfile is tried after the first."},
    Key{"backoff", KeyShape::duration, "The pause before the first retry. It doubles each time."},
    Key{"max_backoff", KeyShape::duration, "The longest pause."},
};

/// Indexed by Prioritizer.
inline constexpr std::array<std::string_view, 4> prioritizer_names{"fifo", "oldest", "newest", "priority"};

/// Indexed by Balance::Compression.
inline constexpr std::array<std::string_view, 3> compression_names{"none", "attributes", "all"};

/// In the order of Balance::Strategy.
inline constexpr std::array<std::string_view, 3> balance_names{"round_robin", "single_node", "least_loaded"};
inline constexpr std::array balance_keys{
    Key{"attribute", KeyShape::text, "Flowfiles that agree on this attribute go to the same node.", true},
};

inline constexpr std::array connection_keys{
    Key{"from", KeyShape::text, "The processor or port that fills the queue.", true},
    Key{"on", KeyShape::names, "The relationship, or a list of them. A port needs none."},
    Key{"to", KeyShape::text, "The processor or port that empties the queue.", true},
    Key{"max_count", KeyShape::count, "Back pressure starts at this many flowfiles. 0 is no limit."},
    Key{"max_size", KeyShape::size, "Back pressure starts at this much content. 0 B is no limit."},
    Key{"prioritizers", KeyShape::nested, "The order of the queue. Each breaks the ties of the one before."},
    Key{"expire_after", KeyShape::duration, "Flowfiles that entered the flow longer ago are dropped. 0 sec is never."},
    Key{"balance", KeyShape::nested, "How flowfiles are spread over a cluster. On a lone node they stay."},
    Key{"compress", KeyShape::nested, "What is compressed of the flowfiles that go to another node."},
    comment_key,
};

inline constexpr std::array settings_keys{
    Key{"threads", KeyShape::count, "The size of the thread pool. 0 is one thread a core."},
    Key{"blocking_tasks", KeyShape::count, "How many sources and sinks may be at work at once."},
    Key{"memory", KeyShape::size, "The memory for flowfiles in queues and on their way to the disk."},
    Key{"swap_threshold", KeyShape::count, "Flowfiles past this many in one queue are on the disk alone."},
    Key{"signal_retention", KeyShape::duration, "How long a signal lasts that no one changes or waits on."},
    Key{"disk", KeyShape::size, "Sources pause while metadata and live content take more. 0 B is no limit."},
    Key{"disk_reserve", KeyShape::size, "Sources pause while a disk has less than this free."},
    Key{"metadata_directory", KeyShape::text, "Where the metadata is, if not in the data directory."},
    Key{"content_directories", KeyShape::names, "Where content is, if not in the data directory."},
    Key{"provenance_directories", KeyShape::names, "Where provenance is, if not in the data directory."},
    Key{"provenance", KeyShape::nested, "What is kept of the flowfiles' history."},
    Key{"cluster", KeyShape::nested, "How the nodes of a cluster watch each other."},
    Key{"secret_attributes", KeyShape::names, "Attributes to mask besides the usual ones. * stands for any text."},
};

inline constexpr std::array cluster_keys{
    Key{"heartbeat", KeyShape::duration, "The time between a node's signs of life."},
    Key{"missed_heartbeats", KeyShape::count, "A node that misses this many in a row is disconnected."},
};

inline constexpr std::array provenance_keys{
    Key{"enabled", KeyShape::boolean, "Whether events are recorded."},
    Key{"max_size", KeyShape::size, "The oldest events are dropped to stay within this."},
    Key{"max_age", KeyShape::duration, "Older events are dropped."},
    Key{"content_size", KeyShape::size, "How much content is kept that no flowfile needs any more. 0 B is none."},
    Key{"content_age", KeyShape::duration, "How long that content is kept."},
};

/// Refuses keys that are unknown, repeated or missing, and checks comments and points. Returns whether it is an object.
bool check_keys(JsonReader& reader, const Json& object, std::string_view what, std::span<const Key> keys);

}  // namespace sluice
