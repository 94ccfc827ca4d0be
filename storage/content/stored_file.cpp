#include <cerrno>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/content/content_store.hpp>
#include <sluice/storage/content/read_ahead.hpp>
#include <sluice/storage/content/stored_file.hpp>

namespace sluice::content {

StoredFile::StoredFile(std::shared_ptr<ContentStore> store, std::uint64_t id, ContentCheckpoint checkpoint, bool is_new)
    : store_(std::move(store)), id_(id), checkpoint_(checkpoint), is_dirty_(is_new), is_new_(is_new) {}

StoredFile::~StoredFile() {
  reader_.reset();
  store_->released(id_);
}

std::shared_ptr<const ContentReader> StoredFile::reader() const {
  std::unique_lock lock(mutex_);
  if (reader_) return reader_;
  auto reader = reader_ = store_->open(id_);
  lock.unlock();
  store_->opened(weak_from_this());
  return reader;
}

void StoredFile::read(std::uint64_t offset, std::span<char> buffer) const {
  std::unique_lock lock(mutex_);
  if (writer_) buffer = writer_->read_buffered(offset, buffer);
  const ContentCheckpoint checkpoint = checkpoint_;
  lock.unlock();
  try {
    thread_local ReadAhead read_ahead;
    read_ahead.read(weak_from_this(), *reader(), checkpoint, offset, buffer);
  } catch (const FileError& error) {
    if (error.code() == ENOENT) throw Error("its content is lost: {} is missing", error.path());
    throw Outage(error.what());
  }
}

void StoredFile::create() {
  const ContentLocation location = store_->locate(id_);
  const std::lock_guard lock(mutex_);
  SLUICE_ASSERT(!writer_ && is_new_);
  reader_ = std::make_shared<ContentReader>(location, store_->files().open(location.path(), OpenMode::create_private));
  writer_.emplace(reader_->file(), id_);
}

void StoredFile::update_checkpoint() {
  is_dirty_ = is_dirty_ || writer_->checkpoint().length != checkpoint_.length;
  checkpoint_ = writer_->checkpoint();
}

void StoredFile::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  writer_->append(bytes);
  update_checkpoint();
}

void StoredFile::flush() {
  const std::lock_guard lock(mutex_);
  SLUICE_ASSERT(writer_.has_value());
  writer_->flush();
  update_checkpoint();
}

ContentCheckpoint StoredFile::finish() {
  std::unique_lock lock(mutex_);
  if (writer_) update_checkpoint();
  writer_.reset();
  const ContentCheckpoint checkpoint = checkpoint_;
  lock.unlock();
  store_->opened(weak_from_this());
  return checkpoint;
}

void StoredFile::start_writing() const {
  std::unique_lock lock(mutex_);
  if (!is_dirty_) return;
  lock.unlock();
  reader()->file().write_behind(0, 0);  // no length means all of it
}

StoredFile::Synced StoredFile::sync() const {
  std::unique_lock lock(mutex_);
  const Synced synced{checkpoint_, std::exchange(is_new_, false)};
  const bool was_dirty = std::exchange(is_dirty_, false);
  lock.unlock();
  if (was_dirty) reader()->file().sync();
  return synced;
}

void StoredFile::close() const {
  const std::lock_guard lock(mutex_);
  if (!writer_) reader_.reset();
}

}  // namespace sluice::content
