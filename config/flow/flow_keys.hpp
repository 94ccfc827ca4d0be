#pragma once

// The keys that a flow file may have. The reader checks a file against these tables, and the JSON Schema is generated
// from them.

#include <array>
#include <span>
#include <string_view>

#include <sluice/config/flow/config_reader.hpp>

namespace sluice::config {

/// What a key holds. `comment` is free text and `point` is two numbers. Both are checked, and have no effect on the
/// run.
enum class KeyShape { text, names, boolean, count, size, duration, nested, comment, point };

struct FlowKey {
  std::string_view name;
  KeyShape shape;
  std::string_view summary;
  bool required = false;
};

/// The longest full name of a processor, with the names of its groups. The names at a connection's ends make its key on
/// disk, which has 511 bytes at most.
inline constexpr std::size_t max_name_bytes = 200;

inline constexpr FlowKey comment_key{"comment", KeyShape::comment, "A note for people."};
inline constexpr FlowKey position_key{"position", KeyShape::point, "Where it is drawn, as [x, y]."};
inline constexpr FlowKey terminated_outputs_key{"terminate", KeyShape::names,
                                                "The outputs whose flowfiles are finished with."};

/// The keys of a flow, which an inline group has too.
inline constexpr std::array flow_keys{
    FlowKey{"$schema", KeyShape::text, "Where an editor finds the JSON Schema."},
    FlowKey{"name", KeyShape::text, "The flow's name."},
    FlowKey{"description", KeyShape::text, "What the flow does."},
    FlowKey{"parameters", KeyShape::nested, "Names and their defaults, used as #{name}."},
    FlowKey{"services", KeyShape::nested, "What processors share, such as record readers, by name."},
    FlowKey{"processors", KeyShape::nested, "The processors, by name."},
    FlowKey{"connections", KeyShape::nested, "The queues between the processors."},
    FlowKey{"settings", KeyShape::nested, "What the engine may use of the machine."},
    FlowKey{"groups", KeyShape::nested, "Nested flows, by name. A port is addressed as group/port."},
    FlowKey{"inputs", KeyShape::nested, "The ports by which flowfiles enter a group."},
    FlowKey{"outputs", KeyShape::nested, "The ports by which flowfiles leave a group."},
    terminated_outputs_key,
    FlowKey{"concurrency", KeyShape::nested, "How much a group lets in before it must be empty again."},
    FlowKey{"outbound", KeyShape::nested, "Whether flowfiles leave a group as they come, or together."},
    FlowKey{"labels", KeyShape::nested, "Notes on the drawing of the flow."},
    comment_key,
    position_key,
};

inline constexpr std::array<std::string_view, 3> concurrency_names{"unbounded", "one_flowfile", "one_batch"};
inline constexpr std::array<std::string_view, 2> outbound_names{"stream", "batch"};

inline constexpr std::array group_file_keys{
    FlowKey{"file", KeyShape::text, "The flow file that holds the group.", true},
    FlowKey{"parameters", KeyShape::nested, "Values for that file's parameters."},
    terminated_outputs_key,
    comment_key,
    position_key,
};

inline constexpr std::array port_keys{
    FlowKey{"disabled", KeyShape::boolean, "Passes nothing on. Its queues keep their flowfiles."},
    comment_key,
    position_key,
};

inline constexpr std::array label_keys{
    FlowKey{"text", KeyShape::comment, "What it says.", true},
    position_key,
    FlowKey{"size", KeyShape::point, "As [width, height]."},
};

inline constexpr std::array parameter_keys{
    FlowKey{"env", KeyShape::text, "The environment variable that holds the value, if it is set."},
    FlowKey{"file", KeyShape::text, "The file that holds the value otherwise."},
    FlowKey{"value", KeyShape::nested, "The value otherwise."},
    FlowKey{"secret", KeyShape::boolean, "Whether the value is never shown. True by default with env or file."},
    comment_key,
};

inline constexpr std::array service_keys{
    FlowKey{"type", KeyShape::nested, "The kind of service.", true},
    FlowKey{"properties", KeyShape::nested, "The type's properties, by name."},
    comment_key,
};

inline constexpr std::array<std::string_view, 6> log_level_names{"trace", "debug", "info", "warn", "error", "off"};

inline constexpr std::array processor_keys{
    FlowKey{"type", KeyShape::nested, "The kind of processor.", true},
    FlowKey{"properties", KeyShape::nested, "The type's properties, by name."},
    FlowKey{"terminate", KeyShape::names, "The relationships whose flowfiles are finished with."},
    FlowKey{"every", KeyShape::duration, "The time between turns."},
    FlowKey{"tasks", KeyShape::count, "How many runs may be under way at once."},
    FlowKey{"primary_only", KeyShape::boolean, "Runs on the primary node only. A lone node is the primary."},
    FlowKey{"disabled", KeyShape::boolean, "Does not run. Its queues keep their flowfiles."},
    FlowKey{"retry", KeyShape::nested, "Tries a flowfile again instead of letting it take a relationship."},
    FlowKey{"penalty", KeyShape::duration, "How long a flowfile that it penalizes rests in its next queue."},
    FlowKey{"cron", KeyShape::text, "Instead of every: the times of its turns, in Quartz's notation."},
    FlowKey{"time_zone", KeyShape::text, "The zone of cron, if not the machine's."},
    FlowKey{"log_level", KeyShape::text, "The least that it logs, if not what --log-level says."},
    comment_key,
    position_key,
};

inline constexpr std::array retry_keys{
    FlowKey{"on", KeyShape::names, "The relationship, or a list of them.", true},
    FlowKey{"attempts", KeyShape::count, "How many more times a flowfile is tried after the first."},
    FlowKey{"backoff", KeyShape::duration, "The pause before the first retry. It doubles each time."},
    FlowKey{"max_backoff", KeyShape::duration, "The longest pause."},
};

/// Indexed by Prioritizer.
inline constexpr std::array<std::string_view, 4> prioritizer_names{"fifo", "oldest", "newest", "priority"};

/// Indexed by Balance::Compression.
inline constexpr std::array<std::string_view, 3> compression_names{"none", "attributes", "all"};

/// In the order of Balance::Strategy.
inline constexpr std::array<std::string_view, 3> balance_names{"round_robin", "single_node", "least_loaded"};
inline constexpr std::array balance_keys{
    FlowKey{"attribute", KeyShape::text, "Flowfiles that agree on this attribute go to the same node.", true},
};

inline constexpr std::array connection_keys{
    FlowKey{"from", KeyShape::text, "The processor or port that fills the queue.", true},
    FlowKey{"on", KeyShape::names, "The relationship, or a list of them. A port needs none."},
    FlowKey{"to", KeyShape::text, "The processor or port that empties the queue.", true},
    FlowKey{"max_count", KeyShape::count, "Back pressure starts at this many flowfiles. 0 is no limit."},
    FlowKey{"max_size", KeyShape::size, "Back pressure starts at this much content. 0 B is no limit."},
    FlowKey{"prioritizers", KeyShape::nested, "The order of the queue. Each breaks the ties of the one before."},
    FlowKey{"expire_after", KeyShape::duration,
            "Flowfiles that entered the flow longer ago are dropped. 0 sec is never."},
    FlowKey{"balance", KeyShape::nested, "How flowfiles are spread over a cluster. On a lone node they stay."},
    FlowKey{"compress", KeyShape::nested, "What is compressed of the flowfiles that go to another node."},
    comment_key,
};

inline constexpr std::array settings_keys{
    FlowKey{"threads", KeyShape::count, "The size of the thread pool. 0 is one thread a core."},
    FlowKey{"blocking_tasks", KeyShape::count, "How many sources and sinks may be at work at once."},
    FlowKey{"memory", KeyShape::size, "The memory for flowfiles in queues and on their way to the disk."},
    FlowKey{"swap_threshold", KeyShape::count, "Flowfiles past this many in one queue are on the disk alone."},
    FlowKey{"signal_retention", KeyShape::duration, "How long a signal lasts that no one changes or waits on."},
    FlowKey{"disk", KeyShape::size, "Sources pause while metadata and live content take more. 0 B is no limit."},
    FlowKey{"disk_reserve", KeyShape::size, "Sources pause while a disk has less than this free."},
    FlowKey{"metadata_directory", KeyShape::text, "Where the metadata is, if not in the data directory."},
    FlowKey{"content_directories", KeyShape::names, "Where content is, if not in the data directory."},
    FlowKey{"provenance_directories", KeyShape::names, "Where provenance is, if not in the data directory."},
    FlowKey{"provenance", KeyShape::nested, "What is kept of the flowfiles' history."},
    FlowKey{"cluster", KeyShape::nested, "How the nodes of a cluster watch each other."},
    FlowKey{"workers", KeyShape::nested, "How users' own code is run, and which types it brings."},
    FlowKey{"secret_attributes", KeyShape::names, "Attributes to mask besides the usual ones. * stands for any text."},
};

inline constexpr std::array worker_keys{
    FlowKey{"java", KeyShape::text, "The Java program, or its home directory, if it is not to be looked for."},
    FlowKey{"python", KeyShape::text, "The Python program, or a virtual environment's directory."},
    FlowKey{"java_options", KeyShape::names, "Further options for the JVM."},
    FlowKey{"memory", KeyShape::size, "What one worker may use."},
    FlowKey{"timeout", KeyShape::duration, "How long code may run without progress before it is ended."},
    FlowKey{"environment", KeyShape::nested, "Environment variables for the workers, by name."},
    FlowKey{"nars", KeyShape::names, "NARs, jars, or directories of them, with types of processor and service."},
    FlowKey{"python_processors", KeyShape::names, "Python files, or directories of them, with types of processor."},
};

inline constexpr std::array cluster_keys{
    FlowKey{"heartbeat", KeyShape::duration, "The time between a node's signs of life."},
    FlowKey{"missed_heartbeats", KeyShape::count, "A node that misses this many in a row is disconnected."},
};

inline constexpr std::array provenance_keys{
    FlowKey{"enabled", KeyShape::boolean, "Whether events are recorded."},
    FlowKey{"max_size", KeyShape::size, "The oldest events are dropped to stay within this."},
    FlowKey{"max_age", KeyShape::duration, "Older events are dropped."},
    FlowKey{"content_size", KeyShape::size, "How much content is kept that no flowfile needs any more. 0 B is none."},
    FlowKey{"content_age", KeyShape::duration, "How long that content is kept."},
};

/// Refuses keys that are unknown, repeated or missing, and checks comments and points. Returns whether it is an object.
bool check_keys(ConfigReader& reader, const Json& object, std::string_view what, std::span<const FlowKey> keys);

}  // namespace sluice::config
