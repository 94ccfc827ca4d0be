#include <algorithm>

#include <sluice/flows/modules/files/tail/tracked_file.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::files_module {
namespace {

Uuid digest_before(File& file, std::uint64_t end) {
  std::string bytes(std::min<std::uint64_t>(end, ReadPosition::sample_bytes), '\0');
  bytes.resize(file.read(end - bytes.size(), bytes));
  return digest(bytes);
}

Uuid digest_of_start(File& file, std::uint64_t offset) {
  return digest_before(file, std::min<std::uint64_t>(offset, ReadPosition::sample_bytes));
}

}  // namespace

ReadPosition ReadPosition::at(File& file, std::uint64_t offset) {
  return {offset, digest_of_start(file, offset), digest_before(file, offset)};
}

bool ReadPosition::begins(File& file) const { return digest_of_start(file, offset) == first; }

bool ReadPosition::lies_beyond(File& file) const { return begins(file) && file.status().size < offset; }

TrackedFile TrackedFile::load(std::string key, const StoredValue& record) {
  Decoder stored(record.bytes);
  const auto position = [&] { return ReadPosition{stored.number(), stored.uuid(), stored.uuid()}; };
  TrackedFile tracked{.key = std::move(key),
                      .origin = std::string(stored.text()),
                      .path = std::string(stored.text()),
                      .inode = stored.number(),
                      .position = position(),
                      .follows_truncation = stored.flag()};
  if (stored.at_end()) return tracked;
  tracked.size = stored.number();
  tracked.modified = stored.time();
  tracked.may_have_gap = stored.flag();
  if (!stored.at_end()) tracked.compressed_end = position();
  return tracked;
}

void TrackedFile::store(Table& state) const {
  Encoder stored;
  stored.text(origin).text(path).number(inode).number(position.offset).uuid(position.first).uuid(position.last);
  stored.flag(follows_truncation).number(size).time(modified).flag(may_have_gap);
  if (compressed_end) stored.number(compressed_end->offset).uuid(compressed_end->first).uuid(compressed_end->last);
  state.put(key, {stored.take()});
}

void TrackedFile::note(const FileStatus& seen, TimePoint now) {
  if (!seen.is_same_version(status)) {
    unchanged_since = now;
    is_exhausted = false;
  }
  status = seen;
  modified = seen.modified;
  if (!compressed_end) size = seen.size;
}

}  // namespace sluice::files_module
