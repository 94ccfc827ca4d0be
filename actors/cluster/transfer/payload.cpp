#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <sluice/actors/cluster/transfer/payload.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/content/content_blocks.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice::cluster {
namespace {

class FileElsewhere final : public ContentFile {
 public:
  explicit FileElsewhere(std::uint64_t id) : id_(id) {}

  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t /*offset*/, std::span<char> /*buffer*/) const override {
    throw Error("its content is on another node");
  }

 private:
  std::uint64_t id_;
};

/// Returns why not all of it could be read, or nothing.
std::string salvage(const ContentFile& file, std::uint64_t offset, std::span<char> buffer) {
  try {
    file.read(offset, buffer);
    return {};
  } catch (const Error& error) {
    std::ranges::fill(buffer, 0);
    if (const std::size_t half = buffer.size() / 2; half >= content::block_payload_bytes / 2) {
      salvage(file, offset, buffer.first(half));
      salvage(file, offset + half, buffer.subspan(half));
    }
    return error.what();
  }
}

}  // namespace

PayloadReader::PayloadReader(const Batch& batch) : batch_(batch) {
  std::unordered_set<const Traits*> seen;
  for (const Siblings& group : batch_.groups()) {
    if (seen.insert(group.traits.get()).second) {
      for (const Slice& slice : group.traits->head.slices()) add(slice.file.get(), slice.offset, slice.length);
    }
    for (const Row& row : group.rows()) add(group.traits->file.get(), row.offset, row.length);
  }
}

void PayloadReader::add(const ContentFile* file, std::uint64_t offset, std::uint64_t length) {
  if (length == 0) return;
  const bool goes_on =
      !runs_.empty() && runs_.back().file == file && runs_.back().offset + size_ - runs_.back().start == offset;
  if (!goes_on) runs_.push_back({size_, file, offset});
  size_ += length;
}

std::string PayloadReader::read(std::uint64_t offset, std::span<char> buffer) const {
  std::string damage;
  for (auto next = std::ranges::upper_bound(runs_, offset, {}, &Run::start); !buffer.empty(); ++next) {
    const Run& run = *std::prev(next);
    const std::size_t length =
        std::min<std::uint64_t>(buffer.size(), (next == runs_.end() ? size_ : next->start) - offset);
    if (std::string fault = salvage(*run.file, run.offset + offset - run.start, buffer.first(length)); !fault.empty()) {
      damage = std::move(fault);
    }
    buffer = buffer.subspan(length);
    offset += length;
    if (next == runs_.end()) break;
  }
  return damage;
}

std::string encode_for_transfer(const StoredValue& record) {
  metadata::ContentFiles files;
  return metadata::encode_value(record, files);
}

StoredValue decode_transferred(std::string_view bytes) {
  return metadata::decode_value(bytes, [](std::uint64_t id) { return std::make_shared<FileElsewhere>(id); });
}

Batch relocated(const Batch& batch, const Slice& slice) {
  std::unordered_map<const Traits*, std::shared_ptr<Traits>> moved;
  const auto rows = std::make_shared<std::vector<Row>>();
  rows->reserve(batch.size());
  std::uint64_t end = slice.offset;
  Batch result;
  for (const Siblings& group : batch.groups()) {
    std::shared_ptr<Traits>& traits = moved[group.traits.get()];
    if (!traits) {
      traits = std::make_shared<Traits>(*group.traits);
      traits->head = Content({slice.file, end, traits->head.size()});
      end += traits->head.size();
      if (traits->file) traits->file = slice.file;
    }
    for (const Row& row : group.rows()) {
      rows->push_back({row.serial, row.measure, row.length > 0 ? std::exchange(end, end + row.length) : 0, row.length});
    }
    result.append({traits, rows, rows->size() - group.count, group.count});
  }
  if (end != slice.offset + slice.length) throw Error("its flowfiles do not fit the content that came with them");
  return result;
}

}  // namespace sluice::cluster
