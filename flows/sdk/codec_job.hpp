#pragma once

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
  /// Is given all that the codec emitted, and says where the flowfile goes.
  using Conclude = std::function<Relationship(FlowFile&, const Content& output, Step&)>;

  /// With no codec, it concludes at once.
  CodecJob(std::unique_ptr<codecs::Codec> codec, Conclude conclude)
      : codec_(std::move(codec)), conclude_(std::move(conclude)) {}

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override;
  std::string position() const override { return {}; }

 private:
  bool work(const Content& content, Step& step);

  std::unique_ptr<codecs::Codec> codec_;
  Conclude conclude_;
  std::uint64_t read_ = 0;
  std::string buffer_;
  std::string_view input_;
  Content output_;
};

}  // namespace sluice
