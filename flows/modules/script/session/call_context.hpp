#pragma once

// What the ids in a worker's frames stand for: the inputs that it was offered, and the content that it has stored.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::script_module {

/// The id by which a worker knows an input.
constexpr std::uint64_t wire_id(InputId id) { return (2 * id) + 1; }

/// Reads a `list<u64>` of inputs in place of what `ids` holds. Whether the engine knows them is not checked.
void read_input_ids(FrameReader& fields, std::vector<InputId>& ids);

/// Applies the protocol's `changes`. Throws Error if the attributes get too large.
void read_changes(FrameReader& fields, FlowFile& flowfile);
/// The same for values that may quote a secret, as an exception's message may.
void read_masked_changes(FrameReader& fields, FlowFile& flowfile, const Redactor& redactor);

/// Reads a `map`.
AttributeMap read_map(FrameReader& fields);

/// There is one for each channel. A bad id or range throws Error. Not thread-safe.
class CallContext {
 public:
  /// The component must outlive it.
  explicit CallContext(const Component& component) : component_(component) {}

  /// For a caller whose step is writing other content, with which chunks must not mix.
  void hold_chunks_in_memory() { holds_chunks_in_memory_ = true; }

  /// Call it before each exchange with the worker. Both must last until that ends. `run` is null outside a run.
  void begin(Step& step, TriggerRun* run = nullptr);

  const Component& component() const { return component_; }
  Step& step() const { return *step_; }
  /// Throws Error outside a run.
  TriggerRun& run() const;

  /// Counts memory that the engine needs until the exchange ends. Throws Error once that is more than a worker may use.
  void use_memory(std::size_t bytes);

  /// Reads the `opt<flowfile>` of a call. It is only to be looked at: it has attributes and a size, and no content that
  /// can be read.
  std::optional<FlowFile> read_flowfile(FrameReader& fields);

  /// Reads the `content` of a call. It is only to be read: the bytes that come in the frame stay in memory.
  Content read_content(FrameReader& fields);

  /// Reads a `content` for a flowfile, and writes the bytes that come in the frame to Step::content().
  Content store_content(FrameReader& fields);

  /// Writes a chunk to Step::content(). Chunks that come one after another make one piece there, and so one file.
  void store_chunk(std::uint64_t id, std::string_view bytes);

  /// An input's content, or a chunk.
  Content find_content(std::uint64_t id);

  /// Forgets all chunks but these. Call it at the end of each exchange.
  void keep_chunks(std::span<const std::uint64_t> ids);

 private:
  struct UnfinishedChunk {
    std::uint64_t id;
    std::uint64_t length;
  };

  template <class Keep>
  Content read_pieces(FrameReader& fields, Keep keep);
  void finish_chunks();
  const FlowFile& input(std::uint64_t id);

  const Component& component_;
  Step* step_ = nullptr;
  TriggerRun* run_ = nullptr;
  bool holds_chunks_in_memory_ = false;
  std::uint64_t used_bytes_ = 0;
  std::unordered_map<std::uint64_t, Content> chunks_;
  std::vector<UnfinishedChunk> unfinished_;  ///< in the order of the piece that is being written
};

}  // namespace sluice::script_module
