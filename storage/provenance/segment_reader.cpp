#include <algorithm>
#include <cerrno>

#include <sluice/storage/provenance/segment_reader.hpp>

namespace sluice::provenance {
namespace {

/// A slow flow makes small blocks, of which one read brings many.
constexpr std::size_t read_ahead_bytes = kibibytes(32).bytes;

/// The indexes of one segment's blocks, and where their bodies are.
struct Contents {
  struct Block {
    BlockHeader header;
    std::uint64_t offset;
    std::size_t index_offset;  ///< in `indexes`
  };

  std::vector<Block> blocks;
  std::string indexes;
  std::uint64_t intact_size = 0;  ///< of the file, up to the first damage
};

Contents read_contents(File& file, std::uint64_t size) {
  std::string window;
  std::uint64_t window_offset = 0;
  const auto bytes_at = [&](std::uint64_t offset, std::size_t length) {
    if (offset + length > window_offset + window.size()) {
      window_offset = offset;
      window.resize(std::max(length, read_ahead_bytes));
      window.resize(file.read(offset, window));
    }
    return std::string_view(window).substr(offset - window_offset, length);
  };

  Contents contents;
  size = std::min(size, file.status().size);
  for (std::uint64_t& offset = contents.intact_size; offset + BlockHeader::size <= size;) {
    const BlockHeader header = BlockHeader::decode(bytes_at(offset, BlockHeader::size));
    const std::uint64_t left = size - offset - BlockHeader::size;
    if (header.index_size > left || header.body_size > left - header.index_size) break;
    const std::string_view index = bytes_at(offset + BlockHeader::size, header.index_size);
    if (!header.matches_index(index)) break;
    if (!header.is_column_set()) contents.blocks.push_back({header, offset, contents.indexes.size()});
    contents.indexes += index;
    offset += BlockHeader::size + header.index_size + header.body_size;
  }
  return contents;
}

}  // namespace

void SegmentReader::walk(Order order, const Visitor& visitor) {
  for (std::size_t done = 0; done < segments_.size(); ++done) {
    const Segment& segment = segments_[order == Order::oldest_first ? done : segments_.size() - 1 - done];
    try {
      if (visitor.may_matter(segment.range) && !walk(segment, order, visitor)) return;
    } catch (const FileError& error) {
      // A running engine may have dropped it in the meantime.
      const std::deque<Segment> now = read_segments(store_);
      if (!now.empty() && now.front().number <= segment.number) problems_.insert(error.what());
    }
  }
}

bool SegmentReader::walk(const Segment& segment, Order order, const Visitor& visitor) {
  const std::optional<std::string> path = segment.find(store_, files_);
  if (!path) throw FileError("find the provenance file", segment.file_name(), ENOENT);
  const std::unique_ptr<File> file = files_.open(*path, OpenMode::read);
  Contents contents = read_contents(*file, segment.size);
  if (contents.intact_size < segment.size) {
    problems_.insert(
        fmt::format("{} is damaged: its events from byte {} on are left out", *path, contents.intact_size));
  }
  if (order == Order::newest_first) std::ranges::reverse(contents.blocks);

  const metadata::FileLookup lookup = [this](std::uint64_t id) { return store_.historical_content(id); };
  BlockIndex index;
  const metadata::ColumnLookup placeholders = [&](std::uint64_t number) {
    if (number >= index.column_sets.size()) throw DamagedColumns();
    return ColumnReader::placeholder(index.column_sets[number]);
  };
  ColumnReader columns(*file, contents.intact_size);
  for (const auto& [header, offset, index_offset] : contents.blocks) {
    index.decode(std::string_view(contents.indexes).substr(index_offset, header.index_size));
    if (!visitor.may_matter(index.range) || !visitor.matters(index)) continue;

    std::string body(header.body_size, '\0');
    file->read(offset + BlockHeader::size + header.index_size, body);
    const std::uint64_t last_id = index.range.first_id + index.range.count - 1;
    if (!header.matches_body(body)) {
      problems_.insert(
          fmt::format("{} is damaged: events {} to {} are left out", *path, index.range.first_id, last_id));
      continue;
    }
    try {
      if (!visitor.visit(index.range, decode_block_body(body, index.range.count, lookup, placeholders), columns))
        return false;
    } catch (const DamagedColumns&) {
      problems_.insert(
          fmt::format("{} is damaged: some of the events {} to {} are left out", *path, index.range.first_id, last_id));
    }
  }
  return true;
}

}  // namespace sluice::provenance
