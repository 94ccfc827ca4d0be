#include <atomic>
#include <cerrno>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/content/content_store.hpp>
#include <sluice/storage/content/read_ahead.hpp>
#include <sluice/storage/content/stored_file.hpp>

namespace sluice::content {
namespace {

std::atomic<std::uint64_t> handles_made = 0;

}  // namespace

StoredFile::StoredFile(std::shared_ptr<ContentStore> store, std::uint64_t id, ContentCheckpoint checkpoint, bool is_new)
    : store_(std::move(store)),
      id_(id),
      handle_number_(++handles_made),
      checkpoint_(checkpoint),
      is_dirty_(is_new),
      is_new_(is_new) {}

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
  thread_local ReadAhead read_ahead;
  if (read_ahead.read_cached(handle_number_, offset, buffer)) return;

  std::unique_lock lock(mutex_);
  if (writer_) buffer = writer_->read_buffered(offset, buffer);
  if (buffer.empty()) return;
  const ContentCheckpoint checkpoint = checkpoint_;
  std::shared_ptr<const ContentReader> opened = reader_;
  lock.unlock();
  try {
    if (!opened) opened = reader();
    read_ahead.read(handle_number_, *opened, checkpoint, offset, buffer);
  } catch (const FileError& error) {
    if (error.code() == ENOENT) throw Error("its content is lost: {} is missing", error.path());
    throw Outage(error.what());
  }
}

bool StoredFile::clone_to(File& target, std::uint64_t length) const {
  try {
    return reader()->clone_to(target, length);
  } catch (const FileError&) {
    return false;  // read() meets the same, and reports it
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

StoredFile::Unsynced StoredFile::take_unsynced() const {
  const std::lock_guard lock(mutex_);
  const std::uint64_t start = std::exchange(synced_length_, checkpoint_.length);
  return {checkpoint_,
          std::exchange(is_dirty_, false),
          std::exchange(is_new_, false),
          writer_ ? std::shared_ptr<File>(reader_, &reader_->file()) : nullptr,
          {position_in_blocks(start), position_in_blocks(checkpoint_.length)}};
}

void StoredFile::sync() const { reader()->file().sync(); }

void StoredFile::close() const {
  const std::lock_guard lock(mutex_);
  if (!writer_) reader_.reset();
}

}  // namespace sluice::content
