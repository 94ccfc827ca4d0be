#include <algorithm>
#include <cerrno>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/content/stored_file.hpp>
#include <sluice/storage/store/content_appender.hpp>

namespace sluice::store {
namespace {

using FileContents = content::ContentStore::FileContents;

constexpr std::uint64_t shared_file_bytes = mebibytes(2).bytes;
constexpr std::uint64_t small_piece_bytes = kibibytes(256).bytes;
constexpr std::uint64_t unchecked_bytes = kibibytes(64).bytes;
constexpr std::uint64_t copied_at_once = 64 * content::block_payload_bytes;

/// The file that a task is filling cannot be freed, so on a small disk it may take only this share of the room.
constexpr std::uint64_t shared_file_space_share = 64;
constexpr std::uint64_t least_shared_file_bytes = kibibytes(16).bytes;

constexpr std::uint64_t more_than_any_disk = std::uint64_t{1} << 60U;

/// A refused output is tried again when it can get further by a share of its size, and at least this much.
constexpr std::uint64_t least_gain_bytes = kibibytes(16).bytes;
constexpr std::uint64_t least_gain_share = 64;

}  // namespace

ContentAppender::~ContentAppender() {
  if (file_) store_->finished(*file_, FileContents::pieces);
}

template <class Write>
void ContentAppender::guarded(Write write) {
  try {
    write();
  } catch (const FileError& error) {
    if (file_)
      store_->finished(*std::exchange(file_, nullptr), piece_start_ > 0 ? FileContents::pieces : FileContents::nothing);
    file_size_ = piece_start_ = 0;
    lost_ = error.what();
    // A quota, or a lack of inodes, does not show as free space. So free all that can be freed.
    if (error.code() == ENOSPC || error.code() == EDQUOT) reclaimer_.shortage({.bytes = more_than_any_disk}, {});
    throw Outage(lost_);
  }
}

void ContentAppender::open_file(std::uint64_t bytes) {
  SLUICE_ASSERT(!file_ && file_size_ == 0);
  file_ = store_->reserve({{budget_.next_directory(std::max(bytes, shared_file_bytes))}}, first_id_);
  if (first_id_ == 0) first_id_ = file_->id();
  file_->create();
}

void ContentAppender::close_file(FileContents contents) {
  SLUICE_ASSERT(file_ && piece_start_ <= file_size_);
  guarded([&] { file_->flush(); });
  piece_.append(Slice{file_, piece_start_, file_size_ - piece_start_});
  store_->finished(*std::exchange(file_, nullptr), contents);
  file_size_ = piece_start_ = 0;
}

void ContentAppender::refuse(const std::string& reason, const SpaceRequest& wanted) {
  refusal_.emplace(reason, wanted);
  throw NoRoom(reason, wanted);
}

void ContentAppender::ensure_space(std::uint64_t bytes) {
  guarded([&] { budget_.free_up(bytes + small_piece_bytes); });
  if (budget_.free_space() < bytes) {
    if (!full_disk_lock_) full_disk_lock_ = store_->lock_full_disk();
    if (const auto reason = reclaimer_.shortage(SpaceRequest::output(bytes), {})) {
      // Some of what it wrote may have been freed again, so the output is known only not to fit the room that it had.
      const std::uint64_t reached = std::min(output_bytes_, space_before_output_) + bytes;
      const SpaceRequest wanted =
          SpaceRequest::output(reached + std::max(least_gain_bytes, reached / least_gain_share));
      budget_.record_refused_bytes(wanted.bytes);
      const std::string cause = reclaimer_.shortage(wanted, {}).value_or(*reason);
      if (file_) close_file(piece_start_ > 0 ? FileContents::pieces : FileContents::nothing);
      refuse(cause, wanted);
    }
  }
  full_disk_lock_.reset();
  space_ensured_ = bytes + std::min(small_piece_bytes, budget_.free_space() / shared_file_space_share);
  if (!file_ || store_->directories().size() == 1) return;
  bool is_disk_full = false;
  guarded([&] { is_disk_full = budget_.free_space_in(store_->locate(file_->id()).directory) < space_ensured_; });
  if (is_disk_full) close_file(FileContents::pieces);
}

void ContentAppender::admit(std::uint64_t bytes) {
  is_used_ = true;
  if (is_refusing_) refuse("the flowfiles queued further on need the room on the disk", SpaceRequest::output(0));
  if (output_bytes_ == 0) space_before_output_ = budget_.free_space();
  if (bytes > space_ensured_) ensure_space(bytes);
  space_ensured_ -= bytes;
  output_bytes_ += bytes;
}

void ContentAppender::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (piece_start_ > 0 && file_size_ - piece_start_ + bytes.size() > small_piece_bytes)
    close_file(FileContents::pieces);
  admit(bytes.size());
  guarded([&] {
    if (!file_) open_file(bytes.size());
    file_->append(bytes);
  });
  file_size_ += bytes.size();
}

Content ContentAppender::finish() {
  if (file_size_ >=
      std::clamp(budget_.free_space() / shared_file_space_share, least_shared_file_bytes, shared_file_bytes)) {
    close_file(piece_start_ == 0 ? FileContents::one_piece : FileContents::pieces);
  }
  Slice last{file_, piece_start_, file_size_ - piece_start_};
  piece_start_ = file_size_;
  if (piece_.size() == 0) return Content(std::move(last));
  piece_.append(std::move(last));
  return std::exchange(piece_, {});
}

void ContentAppender::discard() {
  piece_ = {};
  // What a failed run wrote may be what fills the disk.
  if (piece_start_ == 0 && file_) {
    store_->finished(*std::exchange(file_, nullptr), FileContents::nothing);
    file_size_ = 0;
  }
  piece_start_ = file_size_;
}

void ContentAppender::flush() {
  full_disk_lock_.reset();
  try {
    if (file_) guarded([&] { file_->flush(); });
    if (file_ && piece_start_ == file_size_ && store_->has_too_many_writers()) close_file(FileContents::pieces);
  } catch (const Outage&) {
    discard();
  }
  if (!lost_.empty()) throw Outage(std::exchange(lost_, {}));
}

std::shared_ptr<const void> ContentAppender::hold() {
  std::shared_ptr<const void> hold = hold_.lock();
  if (!hold && first_id_ != 0) hold_ = hold = store_->hold(first_id_);
  return hold;
}

/// The file has the name of a content file for a moment, so that the next start removes it after a crash.
std::unique_ptr<File> ContentAppender::open_scratch() {
  try {
    const std::shared_ptr<content::StoredFile> name = store_->reserve({{budget_.next_directory(shared_file_bytes)}}, 0);
    const std::string path = store_->locate(name->id()).path();
    std::unique_ptr<File> file = store_->files().open(path, OpenMode::create_private);
    store_->files().remove(path);
    return file;
  } catch (const FileError& error) {
    throw Outage(error.what());
  }
}

/// An entry with no file carries the size, as that of an input does before it is linked.
std::shared_ptr<const void> ContentAppender::reserve_scratch(std::uint64_t bytes) {
  admit(bytes);
  return store_->reserve({{store_->directories().front()}, bytes}, 0);
}

void ContentAppender::reserve_space_for(const Backlog& backlog) {
  backlog_ = backlog;
  has_copied_ = false;
}

void ContentAppender::require_space_to_copy(std::uint64_t bytes, const std::stop_token& stop) {
  is_used_ = true;
  const SpaceRequest alone{.bytes = bytes, .begins_batch = false};
  SpaceRequest request = alone;
  if (backlog_) {
    if (std::exchange(has_copied_, true)) request.backlog = *backlog_;
    backlog_->bytes += bytes;
    backlog_->flowfile_bytes = std::max(backlog_->flowfile_bytes, bytes);
  }
  copied_unchecked_ += bytes;
  if (copied_unchecked_ < unchecked_bytes) return;
  copied_unchecked_ = 0;
  const std::optional<std::string> reason = reclaimer_.shortage(request, stop);
  if (!reason) return;
  const std::uint64_t beyond_live = bytes - std::min(bytes, store_->live_bytes());
  if (backlog_ && !budget_.shortage({0, false}) && budget_.shortage({beyond_live, false})) {
    throw FileError(fmt::format("fit {} beside the reserve on the disk of", to_text(ByteSize{bytes})),
                    store_->directories().front().path, EFBIG);
  }
  refuse(*reason, alone);
}

Content ContentAppender::copy(File& source, std::stop_token stop) {
  const std::uint64_t size = source.status().size;
  require_space_to_copy(size, stop);
  if (size <= small_piece_bytes) {
    std::string bytes(size, '\0');
    bytes.resize(source.read(0, bytes));
    write(bytes);
    return finish();
  }

  std::shared_ptr<content::StoredFile> file;
  const auto on_target = [&](auto write) {
    try {
      write();
    } catch (const FileError& error) {
      throw Outage(error.what());
    }
  };
  on_target([&] {
    budget_.free_up(size);
    file = store_->reserve({{budget_.next_directory(size)}, content::size_in_blocks(size)}, 0);
    file->create();
  });
  std::string piece(copied_at_once, '\0');
  std::uint64_t copied = 0;
  for (std::size_t count = 1; count > 0 && copied < size; copied += count) {
    if (stop.stop_requested()) throw Stopped();
    count = source.read(copied, {piece.data(), std::min(size - copied, copied_at_once)});
    on_target([&] { file->append({piece.data(), count}); });
  }
  on_target([&] { file->flush(); });
  store_->finished(*file, FileContents::one_piece);
  return Content({file, 0, copied});
}

Content ContentAppender::adopt(const std::string& path, File& source, std::stop_token stop) {
  const FileStatus status = source.status();
  if (status.size <= small_piece_bytes || status.links != 1 || !store_->may_adopt(status)) return copy(source, stop);
  // Only a try tells: a union file system gives files and directories different devices, and a bind mount the same.
  for (const content::ContentDirectory& directory : store_->directories()) {
    const content::ContentName name{0, content::ContentName::Form::adopted, status.size, status.modified,
                                    directory.marker_time};
    const std::shared_ptr<content::StoredFile> file = store_->reserve({{directory, name}, status.size}, 0);
    if (!store_->files().link(path, store_->locate(file->id()).path())) continue;
    store_->finished(*file, FileContents::one_piece);
    return Content({file, 0, status.size});
  }
  return copy(source, stop);
}

}  // namespace sluice::store
