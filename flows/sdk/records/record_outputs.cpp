#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/sdk/records/record_outputs.hpp>

namespace sluice::records {
namespace {

/// The more outputs there are, the more is buffered before a spill, so that each one's list of slices stays short.
constexpr std::size_t least_spill_bytes = mebibytes(8).bytes;
constexpr std::size_t most_spill_bytes = mebibytes(16).bytes;
constexpr std::size_t bytes_for_each_output = kibibytes(256).bytes;

/// A piece whose first write is this large gets a content file of its own.
constexpr std::size_t first_write_bytes = kibibytes(512).bytes;

constexpr std::size_t usual_piece_bytes = kibibytes(512).bytes;

void require_room(std::size_t open_outputs) {
  if (open_outputs < RecordOutputs::max_outputs) return;
  throw Error("its records make more than {} flowfiles: cut it with SplitRecord first", RecordOutputs::max_outputs);
}

}  // namespace

void RecordOutput::write(const Record& record) {
  sink_->write(record);
  owner_.count_bytes(*this);
}

void RecordOutput::append(std::string_view printed, std::uint64_t count) {
  sink_->append(printed, count);
  owner_.count_bytes(*this);
}

void PieceOutput::write(const Record& record) {
  if (count_++ == 0) printed_.reserve(usual_piece_bytes);
  fork_->print(record, printed_);
}

void PieceOutput::commit() { output_.append(printed_, count_); }

void RecordOutput::finish_into(FlowFile& flowfile) {
  flowfile.set_content(finish());
  sink_->set_attributes(flowfile);
}

Content RecordOutput::finish() {
  sink_->finish();
  owner_.count_bytes(*this);
  owner_.write_rest(sink_->bytes(), content_);
  held_bytes_ = 0;
  return content_;
}

void RecordOutputs::write_rest(std::string& bytes, Content& content) {
  SLUICE_ASSERT(writer_ != nullptr);
  if (!bytes.empty()) {
    writer_->write(bytes);
    content.append(writer_->finish());
  }
  held_bytes_ -= bytes.size();
  std::string().swap(bytes);
}

RecordOutput& RecordOutputs::open(std::unique_ptr<RecordSink> sink) {
  require_room(outputs_.size());
  return outputs_.emplace_back(*this, std::move(sink));
}

RawOutput& RecordOutputs::open_raw() {
  require_room(raw_outputs_.size());
  return raw_outputs_.emplace_back();
}

void RecordOutputs::append(RawOutput& output, std::string_view bytes) {
  output.bytes_ += bytes;
  count_bytes(bytes.size());
}

Content RecordOutputs::finish(RawOutput& output) {
  write_rest(output.bytes_, output.content_);
  return std::exchange(output.content_, {});
}

void RecordOutputs::clear() {
  outputs_.clear();
  raw_outputs_.clear();
  held_bytes_ = 0;
}

void RecordOutputs::begin_turn(ContentWriter& writer) {
  writer_ = &writer;
  turn_bytes_ = 0;
}

void RecordOutputs::count_bytes(RecordOutput& output) {
  const std::size_t added = output.sink_->bytes().size() - output.held_bytes_;
  output.held_bytes_ += added;
  count_bytes(added);
}

void RecordOutputs::count_bytes(std::size_t added) {
  held_bytes_ += added;
  turn_bytes_ += added;
  if (held_bytes_ < least_spill_bytes) return;
  const std::size_t count = outputs_.size() + raw_outputs_.size();
  if (held_bytes_ >= std::min(count * bytes_for_each_output, most_spill_bytes)) spill();
}

void RecordOutputs::spill() {
  const auto for_each_buffer = [&](const auto& visit) {
    for (RecordOutput& output : outputs_) visit(output.sink_->bytes(), output.content_);
    for (RawOutput& output : raw_outputs_) visit(output.bytes_, output.content_);
  };
  std::string small;
  for_each_buffer([&](const std::string& bytes, const Content& /*content*/) {
    if (small.empty() && bytes.size() >= first_write_bytes) {
      writer_->write(bytes);
    } else if (small.append(bytes).size() >= first_write_bytes) {
      writer_->write(small);
      small.clear();
    }
  });
  writer_->write(small);
  const Content piece = writer_->finish();

  std::uint64_t offset = 0;
  for_each_buffer([&](std::string& bytes, Content& content) {
    if (!bytes.empty()) content.append(piece.part(offset, bytes.size()));
    offset += bytes.size();
    // Otherwise each of many outputs could keep a buffer of the largest size that it ever needed.
    const bool is_oversized = bytes.capacity() > 2 * bytes.size();
    bytes.clear();
    if (is_oversized) bytes.shrink_to_fit();
  });
  SLUICE_ASSERT(offset == piece.size());
  for (RecordOutput& output : outputs_) output.held_bytes_ = 0;
  held_bytes_ = 0;
}

}  // namespace sluice::records
