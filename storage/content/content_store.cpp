#include <algorithm>
#include <cerrno>
#include <utility>

#include <unistd.h>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/os/descriptor_limit.hpp>
#include <sluice/storage/content/content_store.hpp>
#include <sluice/storage/content/stored_file.hpp>

namespace sluice::content {
namespace {

using Form = ContentName::Form;

constexpr std::size_t most_open_files = 256;
constexpr std::size_t share_of_descriptors = 8;

// Trimming a file again and again as it drains copies at most a third of it in all.
constexpr std::uint64_t sparse_factor = 4;
constexpr std::uint64_t tolerated_bytes = kibibytes(64).bytes;

}  // namespace

ContentStore::ContentStore(std::vector<ContentDirectory> directories, std::shared_ptr<FileSystem> files)
    : directories_(std::move(directories)),
      files_(std::move(files)),
      max_open_files_(std::min(most_open_files, os::descriptor_limit() / share_of_descriptors)) {
  const std::uint32_t owner = files_->status(directories_.front().path).value_or(FileStatus{}).owner;
  if (geteuid() == 0 && owner != 0) reader_ = owner;
  for (const ContentDirectory& directory : directories_) {
    for (const ContentLocation& location : list_content(*files_, directory)) discover(location);
  }
}

void ContentStore::discover(const ContentLocation& location) {
  const std::optional<FileStatus> status = files_->status(location.path());
  if (!status) return;
  const std::uint64_t id = location.name.id;
  next_id_ = std::max(next_id_, id + 1);
  SizedContent found{location, status->size};
  if (location.name.form == Form::trimming) return leftovers_.push_back({found, false});

  Entry& entry = entries_[id];
  if (entry.file) {
    if (entry.file->location.name.form == location.name.form) return;
    if (location.name.form == Form::trimmed) std::swap(found, *entry.file);
    return leftovers_.push_back({found, true});
  }
  entry.file = found;
  if (status->links > 1)
    entry.contents = FileContents::nothing;  // if no record refers to it, adopting it never finished
  garbage_.insert(id);
}

bool ContentStore::has_too_many_writers() const {
  const std::lock_guard lock(mutex_);
  return files_being_written_ > max_open_files_;
}

std::shared_ptr<const void> ContentStore::lock_full_disk() {
  if (!full_disk_lock_.try_acquire_for(std::chrono::seconds(1))) return nullptr;
  return {this, [store = shared_from_this()](const void*) { store->full_disk_lock_.release(); }};
}

std::uint64_t ContentStore::next_id() const {
  const std::lock_guard lock(mutex_);
  return next_id_;
}

void ContentStore::skip_ids_before(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  next_id_ = std::max(next_id_, id);
}

std::shared_ptr<StoredFile> ContentStore::reserve(SizedContent file, std::uint64_t writer) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t id = file.location.name.id = next_id_++;
  auto handle = std::make_shared<StoredFile>(shared_from_this(), id, ContentCheckpoint{}, true);
  Entry& entry = entries_[id] = {.file = std::move(file),
                                 .handle = handle,
                                 .writer = writer == 0 ? id : writer,
                                 .contents = std::nullopt,
                                 .is_fresh = true};
  unsettled_.emplace(entry.writer, id);
  ++files_being_written_;
  review(id, entry);
  return handle;
}

void ContentStore::finished(StoredFile& file, FileContents contents) {
  const ContentCheckpoint checkpoint = file.finish();
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(file.id());
  SLUICE_ASSERT(!entry.contents && files_being_written_ > 0);
  entry.contents = contents;
  --files_being_written_;
  if (entry.file->location.name.form == Form::written) entry.file->bytes = size_in_blocks(checkpoint.length);
  review(file.id(), entry);
}

std::shared_ptr<const ContentFile> ContentStore::handle(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[id];
  std::shared_ptr<StoredFile> file = entry.handle.lock();
  if (!file)
    entry.handle = file = std::make_shared<StoredFile>(shared_from_this(), id, entry.file_record.checkpoint, false);
  return file;
}

void ContentStore::pin(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  found->second.is_pinned = true;
  review(id, found->second);
}

void ContentStore::released(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.handle.expired()) return;
  Entry& entry = found->second;
  entry.is_fresh = entry.is_pinned = false;
  SLUICE_ASSERT(entry.contents || files_being_written_ > 0);
  if (!entry.contents) --files_being_written_;
  entry.contents = entry.contents.value_or(FileContents::nothing);
  settle(id, entry);
}

ContentLocation ContentStore::locate(std::uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.file) return found->second.file->location;
  return {directories_.front(), {id}};
}

ContentCheckpoint ContentStore::checkpoint_of(std::uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? ContentCheckpoint{} : found->second.file_record.checkpoint;
}

std::shared_ptr<const ContentReader> ContentStore::open(std::uint64_t id) {
  try {
    return std::make_shared<ContentReader>(locate(id), *files_);
  } catch (const FileError& error) {
    if (error.code() != ENOENT) throw;
    for (const ContentDirectory& directory : directories_) {
      for (const ContentLocation& location : list_content(*files_, directory)) {
        if (location.name.id != id || location.name.form == Form::trimming) continue;
        return std::make_shared<ContentReader>(location, *files_);
      }
    }
    throw;
  }
}

void ContentStore::opened(std::weak_ptr<const StoredFile> file) {
  std::weak_ptr<const StoredFile> oldest;
  {
    const std::lock_guard lock(mutex_);
    open_.push_back(std::move(file));
    if (open_.size() <= max_open_files_) return;
    oldest = std::move(open_.front());
    open_.pop_front();
  }
  if (const auto victim = oldest.lock()) victim->close();
}

void ContentStore::committed(std::uint64_t id, const ContentFileRecord& file_record) {
  const std::lock_guard lock(mutex_);
  next_id_ = std::max(next_id_, id + 1);
  Entry& entry = entries_[id];
  entry.file_record = file_record;
  entry.is_fresh = false;
  if (entry.contents == FileContents::nothing) entry.contents = FileContents::pieces;
  review(id, entry);
  if (const auto hold = holds_.find(entry.writer); hold != holds_.end()) {
    hold->second.last_committed = std::max(hold->second.last_committed, id);
  } else if (entry.writer != 0) {
    settle_up_to(id, entry.writer);
  }
}

void ContentStore::settle_up_to(std::uint64_t id, std::uint64_t writer) {
  for (auto next = unsettled_.lower_bound({writer, 0}); next != unsettled_.end() && *next <= std::pair(writer, id);) {
    const std::uint64_t file = next++->second;
    Entry& entry = entries_.at(file);
    if (file < id || entry.contents == FileContents::one_piece) settle(file, entry);
  }
}

std::shared_ptr<const void> ContentStore::hold(std::uint64_t writer) {
  const std::lock_guard lock(mutex_);
  ++holds_[writer].count;
  return {this, [store = shared_from_this(), writer](const void*) { store->release_hold(writer); }};
}

void ContentStore::release_hold(std::uint64_t writer) {
  const std::lock_guard lock(mutex_);
  const auto hold = holds_.find(writer);
  SLUICE_ASSERT(hold != holds_.end() && hold->second.count > 0);
  if (--hold->second.count > 0) return;
  settle_up_to(hold->second.last_committed, writer);
  holds_.erase(hold);
}

void ContentStore::settle(std::uint64_t id, Entry& entry) {
  unsettled_.erase({std::exchange(entry.writer, 0), id});
  review(id, entry);
}

void ContentStore::review(std::uint64_t id, Entry& entry) {
  const bool is_referenced = entry.file_record.references.records > 0;
  const auto needed = static_cast<std::uint64_t>(entry.file_record.references.bytes);
  const std::uint64_t bytes = entry.file ? entry.file->bytes : 0;

  // The file that a task is appending to cannot be deleted however well the flow drains, so only its needed bytes
  // count.
  const std::uint64_t counted = !entry.contents && bytes == 0 ? needed : is_referenced || entry.is_fresh ? bytes : 0;
  live_bytes_ += counted - std::exchange(entry.counted_bytes, counted);

  const auto mark = [&](std::set<std::uint64_t>& ids, bool belongs) {
    if (!belongs) {
      ids.erase(id);
    } else if (ids.insert(id).second) {
      ask_for_sweep();
    }
  };
  mark(garbage_, !is_referenced && entry.handle.expired());
  mark(sparse_, is_referenced && entry.writer == 0 && !entry.is_pinned && bytes > tolerated_bytes &&
                    bytes / sparse_factor > needed);
}

void ContentStore::freeze() {
  const std::lock_guard lock(mutex_);
  is_frozen_ = true;
}

bool ContentStore::is_frozen() const {
  const std::lock_guard lock(mutex_);
  return is_frozen_;
}

std::uint64_t ContentStore::live_bytes() const {
  const std::lock_guard lock(mutex_);
  return live_bytes_;
}

void ContentStore::ask_for_sweep() {
  if (!std::exchange(wants_sweep_, true) && notice_) notice_();
}

void ContentStore::on_garbage(std::function<void()> notice) {
  const std::lock_guard lock(mutex_);
  notice_ = std::move(notice);
  if (notice_ && wants_sweep_) notice_();
}

bool ContentStore::await_swept(Duration timeout) {
  std::unique_lock lock(mutex_);
  return swept_.wait_for(lock, timeout, [&] {
    if (is_sweeping_) return false;
    if (!sparse_.empty() && !is_frozen_) {
      is_awaited_ = true;
      ask_for_sweep();
    }
    return !wants_sweep_;
  });
}

bool ContentStore::begin_sweep() {
  const std::lock_guard lock(mutex_);
  SLUICE_ASSERT(!is_sweeping_);
  wants_sweep_ = false;
  is_sweeping_ = true;
  return std::exchange(is_awaited_, false);
}

void ContentStore::end_sweep() {
  const std::lock_guard lock(mutex_);
  SLUICE_ASSERT(is_sweeping_);
  is_sweeping_ = false;
  swept_.notify_all();
}

std::optional<ContentStore::Garbage> ContentStore::take_garbage() {
  std::unique_lock lock(mutex_);
  if (is_frozen_) return std::nullopt;
  if (!leftovers_.empty()) {
    Garbage leftover = std::move(leftovers_.back());
    leftovers_.pop_back();
    lock.unlock();
    files_->sync_directory(leftover.file.location.directory.path);  // for the name of what replaces it
    return leftover;
  }
  while (!garbage_.empty()) {
    const auto found = entries_.find(garbage_.extract(garbage_.begin()).value());
    SLUICE_ASSERT(found != entries_.end() && found->second.file_record.references.records <= 0);
    if (!found->second.handle.expired()) continue;  // it is reviewed again when that handle goes
    unsettled_.erase({found->second.writer, found->first});
    SLUICE_ASSERT(live_bytes_ >= found->second.counted_bytes);
    live_bytes_ -= found->second.counted_bytes;
    const Entry entry = std::move(entries_.extract(found).mapped());
    if (entry.file) return Garbage{*entry.file, entry.contents != FileContents::nothing};
  }
  return std::nullopt;
}

std::set<std::uint64_t> ContentStore::sparse_files() const {
  const std::lock_guard lock(mutex_);
  return is_frozen_ ? std::set<std::uint64_t>() : sparse_;
}

void ContentStore::skip_trimming(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  sparse_.erase(id);
}

std::optional<SizedContent> ContentStore::replace(const SizedContent& trimmed) {
  const std::uint64_t id = trimmed.location.name.id;
  std::unique_lock lock(mutex_);
  Entry& entry = entries_.at(id);
  SLUICE_ASSERT(entry.file.has_value());
  if (is_frozen_ || entry.is_pinned) return std::nullopt;
  SizedContent replaced = std::exchange(*entry.file, trimmed);
  review(id, entry);
  const std::shared_ptr<StoredFile> handle = entry.handle.lock();
  lock.unlock();
  if (handle) handle->close();
  return replaced;
}

}  // namespace sluice::content
