#include <algorithm>

#include <sluice/flows/sdk/codec_job.hpp>

namespace sluice {
namespace {

constexpr std::uint64_t piece_bytes = kibibytes(128).bytes;

}  // namespace

std::optional<Relationship> CodecJob::resume(FlowFile& flowfile, Step& step) {
  try {
    if (codec_ && !work(flowfile, step)) return std::nullopt;
  } catch (const codecs::BadInput& error) {
    step.content().discard();
    return step.fail(error.what());
  }
  return conclude_(flowfile, output_, step);
}

bool CodecJob::work(const FlowFile& flowfile, Step& step) {
  ContentWriter& writer = step.content();
  bool has_written = false;
  const codecs::Codec::Emit emit = [&](std::string_view bytes) {
    if (bytes.empty()) return;
    writer.write(bytes);
    has_written = true;
  };

  const std::uint64_t size = flowfile.size();
  bool is_done = false;
  for (bool may_go_on = true; may_go_on; may_go_on = !is_done && !step.is_overdue()) {
    if (input_.empty() && read_ == 0 && size <= piece_bytes) {
      input_ = step.read(flowfile);
      read_ = size;
    } else if (input_.empty()) {
      buffer_.resize(std::min(piece_bytes, size - read_));
      read_ += flowfile.content().read(read_, buffer_);
      input_ = buffer_;
    }
    is_done = codec_->convert(input_, read_ == size, emit);
  }
  // What Step::read() gave does not last until the next run.
  if (!is_done && size <= piece_bytes) input_ = buffer_ = std::string(input_);
  if (has_written) output_.append(writer.finish());
  return is_done;
}

}  // namespace sluice
