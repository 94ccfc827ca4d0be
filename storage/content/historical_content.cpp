#include <cerrno>

#include <sluice/storage/content/historical_content.hpp>

namespace sluice::content {

void HistoricalContent::read(std::uint64_t offset, std::span<char> buffer) const {
  const std::lock_guard lock(mutex_);
  const ByteRange range{offset, offset + buffer.size()};
  if (!(reader_ && reader_->contains(range)) && !find(range)) {
    throw Error("its content is no longer retained; the settings provenance.content_size and content_age keep more");
  }
  reader_->read(offset, buffer, store_->checkpoint_of(id_));
}

bool HistoricalContent::try_location(const ContentLocation& location, ByteRange range) const {
  try {
    reader_ = std::make_unique<ContentReader>(location, store_->files());
    return reader_->contains(range);
  } catch (const FileError& error) {
    if (error.code() != ENOENT) throw;
    return false;
  }
}

bool HistoricalContent::find(ByteRange range) const {
  // An engine may be moving it just now, and always from the live directory to the retained one.
  std::vector<ContentDirectory> directories;
  for (const ContentDirectory& live : store_->directories())
    directories.insert(directories.end(), {live, live.retained()});

  if (try_location(store_->locate(id_), range)) return true;
  for (const ContentDirectory& directory : directories) {
    if (try_location({directory, {id_}}, range)) return true;
  }
  for (const ContentDirectory& directory : directories) {
    for (const ContentLocation& location : list_content(store_->files(), directory)) {
      if (location.name.id != id_ || location.name.form == ContentName::Form::trimming) continue;
      if (try_location(location, range)) return true;
    }
  }
  return false;
}

}  // namespace sluice::content
