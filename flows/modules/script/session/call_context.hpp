#pragma once

// What the ids in a worker's frames stand for: the inputs that it was offered, and the content that it has stored.

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::script_module {

/// The id by which a worker knows an input.
constexpr std::uint64_t wire_id(InputId id) { return 2 * id + 1; }

/// Applies the protocol's `changes`. Throws Error if the attributes get too large.
void read_changes(FrameReader& fields, FlowFile& flowfile);

/// There is one for each channel. A bad id or range throws ProtocolError. Not thread-safe.
class CallContext {
 public:
  /// The component must outlive it.
  explicit CallContext(const Component& component) : component_(component) {}

  /// Call it before each exchange with the worker. Both must last until that ends. `run` is null if there is no input.
  void begin(Step& step, TriggerRun* run = nullptr) {
    step_ = &step;
    run_ = run;
  }

  const Component& component() const { return component_; }
  Step& step() const { return *step_; }

  /// Reads the `opt<flowfile>` of a call. It is only to be looked at: it has attributes and a size, and no content that
  /// can be read.
  std::optional<FlowFile> read_flowfile(FrameReader& fields);

  /// Reads the `content` of a call. It is only to be read: the bytes that come in the frame stay in memory.
  Content read_content(FrameReader& fields);

  /// Reads a `content` for a flowfile, and writes the bytes that come in the frame to Step::content().
  Content store_content(FrameReader& fields);

  /// Gives content the id of a chunk, which the worker has chosen, so that it can be read and be a piece of other
  /// content. It may have any size, and must come from Step::content().
  void add_content(std::uint64_t id, Content content);

  /// A range of an input or a chunk.
  Content find_content(std::uint64_t id, std::uint64_t offset, std::uint64_t length);

  /// All of one.
  Content find_content(std::uint64_t id);

  /// Forgets all chunks but these.
  void keep_chunks(std::span<const std::uint64_t> ids);

  /// The engine's id for an input that is on offer or held, and that input. The latter is valid until the next call.
  InputId input_id(std::uint64_t id);
  const FlowFile& input(std::uint64_t id);

 private:
  template <class Keep>
  Content read_pieces(FrameReader& fields, Keep keep);

  const Component& component_;
  Step* step_ = nullptr;
  TriggerRun* run_ = nullptr;
  std::unordered_map<std::uint64_t, Content> chunks_;
};

}  // namespace sluice::script_module
