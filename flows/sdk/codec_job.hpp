#pragma once

// A ready-made job for a Resumable processor that compresses, encodes or hashes content.

#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/codecs/codec.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Streams a flowfile's content through a codec, and gives up its thread between slices of time. A codec's state cannot
/// be stored, so after a restart it begins again. Content that the codec refuses goes to `failure` as it came.
class CodecJob final : public Resumable::Job {
 public:
  /// Called at the end with the codec's whole output. Returns where the flowfile goes.
  using Conclude = std::function<Relationship(FlowFile&, const Content& output, Step&)>;

  /// If `codec` is null, `conclude` is called at once.
  CodecJob(std::unique_ptr<codecs::Codec> codec, Conclude conclude)
      : codec_(std::move(codec)), conclude_(std::move(conclude)) {}

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override;
  std::string position() const override { return {}; }

 private:
  bool work(const FlowFile& flowfile, Step& step);

  std::unique_ptr<codecs::Codec> codec_;
  Conclude conclude_;
  std::uint64_t read_ = 0;
  std::string buffer_;
  std::string_view input_;
  Content output_;
};

}  // namespace sluice
