#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/os/kernel_file.hpp>
#include <sluice/storage/content/content_reader.hpp>

namespace sluice::content {
namespace {

using Form = ContentName::Form;

constexpr std::size_t number_bytes = 8;
constexpr std::size_t piece_bytes = kibibytes(256).bytes;

/// A read is retried, since another process may be appending just then, over the checksum of the last block.
constexpr int attempts = 3;

std::uint64_t trimmed_salt(std::uint64_t id) { return ~id; }
std::uint64_t table_bytes(std::uint64_t extents) { return number_bytes * (1 + 2 * extents); }

}  // namespace

ContentReader::ContentReader(ContentLocation location, std::unique_ptr<File> file)
    : location_(std::move(location)), file_(std::move(file)) {
  if (location_.name.form != Form::trimmed) return;
  std::string table(number_bytes, '\0');
  read_written(trimmed_salt(location_.name.id), {}, 0, table);
  table.resize(table_bytes(Decoder(table).ordered()));
  read_written(trimmed_salt(location_.name.id), {}, 0, table);

  Decoder in(table);
  extents_.resize(in.ordered());
  std::uint64_t position = table.size();
  for (Extent& extent : extents_) {
    extent = {{in.ordered(), in.ordered()}, position};
    position += extent.range.end - extent.range.start;
  }
}

void ContentReader::damaged(std::string_view how) const {
  throw Error("its content is damaged: {} {}", location_.path(), how);
}

std::vector<ContentReader::Extent>::const_iterator ContentReader::first_ending_after(std::uint64_t offset) const {
  return std::ranges::partition_point(extents_, [&](const Extent& extent) { return extent.range.end <= offset; });
}

std::vector<ByteRange> ContentReader::available_ranges(ByteRange range) const {
  if (location_.name.form != Form::trimmed) return {range};
  std::vector<ByteRange> parts;
  for (auto it = first_ending_after(range.start); it != extents_.end() && it->range.start < range.end; ++it) {
    parts.push_back({std::max(range.start, it->range.start), std::min(range.end, it->range.end)});
  }
  return parts;
}

bool ContentReader::contains(ByteRange range) const {
  if (location_.name.form != Form::trimmed) return true;
  const auto extent = first_ending_after(range.start);
  return extent != extents_.end() && extent->range.start <= range.start && range.end <= extent->range.end;
}

void ContentReader::read(std::uint64_t offset, std::span<char> buffer, const ContentCheckpoint& checkpoint) const {
  if (buffer.empty()) return;
  if (location_.name.form == Form::written) return read_written(location_.name.id, checkpoint, offset, buffer);
  if (location_.name.form == Form::adopted) return read_adopted(offset, buffer);
  if (!contains({offset, offset + buffer.size()})) {
    throw Error("its content is gone: {} no longer holds byte {}, which no stored flowfile needed", location_.path(),
                offset);
  }
  const Extent& extent = *first_ending_after(offset);
  read_written(trimmed_salt(location_.name.id), {}, extent.position + offset - extent.range.start, buffer);
}

void ContentReader::read_written(std::uint64_t salt, const ContentCheckpoint& checkpoint, std::uint64_t offset,
                                 std::span<char> buffer) const {
  BlockFault fault{};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    fault = read_blocks(*file_, salt, checkpoint, offset, buffer);
    if (fault == BlockFault::none) return;
  }
  const std::uint64_t end = offset + buffer.size();
  if (fault == BlockFault::truncated) damaged(fmt::format("is truncated, and ends before byte {}", end));
  damaged(fmt::format("does not match its checksum between bytes {} and {}", offset, end));
}

bool ContentReader::clone_to(File& target, std::uint64_t length) const {
  if (location_.name.form != Form::adopted || location_.name.size != length) return false;
  const auto* from = dynamic_cast<const os::KernelFile*>(file_.get());
  auto* to = dynamic_cast<os::KernelFile*>(&target);
  if (from == nullptr || to == nullptr || !to->clone_from(*from)) return false;
  read_adopted(0, {});  // checks that it was unchanged
  return true;
}

void ContentReader::read_adopted(std::uint64_t offset, std::span<char> buffer) const {
  const std::size_t count = file_->read(offset, buffer);
  // A writer changes the modification time before the bytes, so a check after the read covers the read.
  const FileStatus status = file_->status();
  const ContentName& name = location_.name;
  if (count < buffer.size() || status.size < name.size) {
    damaged(fmt::format("is truncated: it has {} bytes of {}", status.size, name.size));
  }
  if (status.size > name.size ||
      (name.marker_time == location_.directory.marker_time && status.modified != name.modified)) {
    damaged("has been changed since it was taken in");
  }
}

void ContentReader::read(const std::vector<ByteRange>& ranges, const ContentCheckpoint& checkpoint,
                         const std::stop_token& stop, const std::function<void(std::string_view)>& visit) const {
  std::string piece;
  for (const ByteRange& range : ranges) {
    for (std::uint64_t offset = range.start; offset < range.end; offset += piece.size()) {
      if (stop.stop_requested()) throw Stopped();
      piece.resize(std::min<std::uint64_t>(range.end - offset, piece_bytes));
      read(offset, piece, checkpoint);
      visit(piece);
    }
  }
}

void ContentReader::write_trimmed(const std::vector<ByteRange>& ranges, const ContentCheckpoint& checkpoint,
                                  File& target, const std::stop_token& stop) const {
  Encoder table;
  table.ordered(ranges.size());
  for (const ByteRange& range : ranges) table.ordered(range.start).ordered(range.end);

  BlockWriter writer(target, trimmed_salt(location_.name.id));
  writer.append(table.take());
  read(ranges, checkpoint, stop, [&](std::string_view piece) { writer.append(piece); });
  writer.flush();
}

std::uint64_t ContentReader::trimmed_size(const std::vector<ByteRange>& ranges) {
  std::uint64_t length = table_bytes(ranges.size());
  for (const ByteRange& range : ranges) length += range.end - range.start;
  return size_in_blocks(length);
}

}  // namespace sluice::content
