#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/sdk/records/record_outputs.hpp>

namespace sluice::records {
namespace {

/// The more outputs there are, the more is buffered before a spill, so that each one's list of slices stays short.
constexpr std::size_t least_spill_bytes = mebibytes(8).bytes;
constexpr std::size_t most_spill_bytes = mebibytes(32).bytes;
constexpr std::size_t bytes_for_each_output = kibibytes(256).bytes;

/// A piece whose first write is this large gets a content file of its own.
constexpr std::size_t first_write_bytes = kibibytes(512).bytes;

constexpr std::size_t usual_piece_bytes = kibibytes(512).bytes;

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
  SLUICE_ASSERT(owner_.writer_ != nullptr);
  sink_->finish();
  owner_.count_bytes(*this);
  if (!sink_->bytes().empty()) {
    owner_.writer_->write(sink_->bytes());
    content_.append(owner_.writer_->finish());
  }
  std::string().swap(sink_->bytes());
  owner_.held_bytes_ -= std::exchange(held_bytes_, 0);
  return content_;
}

RecordOutput& RecordOutputs::open(std::unique_ptr<RecordSink> sink) {
  if (outputs_.size() >= max_outputs) {
    throw Error("its records make more than {} flowfiles: cut it with SplitRecord first", max_outputs);
  }
  return outputs_.emplace_back(*this, std::move(sink));
}

void RecordOutputs::clear() {
  outputs_.clear();
  held_bytes_ = 0;
}

void RecordOutputs::begin_turn(ContentWriter& writer) {
  writer_ = &writer;
  turn_bytes_ = 0;
}

void RecordOutputs::count_bytes(RecordOutput& output) {
  const std::size_t added = output.sink_->bytes().size() - output.held_bytes_;
  output.held_bytes_ += added;
  held_bytes_ += added;
  turn_bytes_ += added;
  if (held_bytes_ < least_spill_bytes) return;
  if (held_bytes_ >= std::min(outputs_.size() * bytes_for_each_output, most_spill_bytes)) spill();
}

void RecordOutputs::spill() {
  std::string small;
  for (RecordOutput& output : outputs_) {
    const std::string& bytes = output.sink_->bytes();
    if (small.empty() && bytes.size() >= first_write_bytes) {
      writer_->write(bytes);
    } else if (small.append(bytes).size() >= first_write_bytes) {
      writer_->write(small);
      small.clear();
    }
  }
  writer_->write(small);
  const Content piece = writer_->finish();

  std::uint64_t offset = 0;
  for (RecordOutput& output : outputs_) {
    std::string& bytes = output.sink_->bytes();
    output.content_.append(piece.part(offset, bytes.size()));
    offset += bytes.size();
    output.held_bytes_ = 0;
    bytes.clear();
    // Otherwise each of many outputs could keep a buffer of the largest size that it ever needed.
    if (outputs_.size() > 1) bytes.shrink_to_fit();
  }
  SLUICE_ASSERT(offset == piece.size());
  held_bytes_ = 0;
}

}  // namespace sluice::records
