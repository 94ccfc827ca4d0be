#include <algorithm>
#include <cerrno>
#include <deque>
#include <utility>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/provenance/event_log.hpp>
#include <sluice/storage/space/disk_budget.hpp>

namespace sluice::provenance {
namespace {

/// Events are deleted a segment at a time, so a segment has at most this share of the allowed size and age.
constexpr int min_segments = 16;
constexpr std::uint64_t max_segment_bytes = mebibytes(16).bytes;

/// The least of these two and half the reserve is left to the commits. Content stops at twice as much, so that its
/// events can still be written.
constexpr std::uint64_t last_free_bytes = mebibytes(1).bytes;
constexpr std::uint64_t last_free_share = 128;

constexpr auto trouble_subject = "provenance";

bool is_out_of_space(const FileError& error) { return error.code() == ENOSPC || error.code() == EDQUOT; }

/// Blocks that follow each other in a segment. Small bodies are joined, to be written at once, and large ones are not
/// copied.
class BlockSequence {
 public:
  /// The body must outlive this.
  void add(std::string_view index, std::string_view body) {
    if (parts_.empty() || !parts_.back().large_body.empty()) parts_.emplace_back();
    Part& part = parts_.back();
    part.joined.append(BlockHeader::of(index, body).encode()).append(index);
    if (body.size() > max_copied_bytes) {
      part.large_body = body;
    } else {
      part.joined.append(body);
    }
    size_ += BlockHeader::size + index.size() + body.size();
  }

  std::uint64_t size() const { return size_; }

  void write(File& file, std::uint64_t offset) const {
    for (const Part& part : parts_) {
      for (const std::string_view bytes : {std::string_view(part.joined), part.large_body}) {
        if (!bytes.empty()) file.write(offset, bytes);
        offset += bytes.size();
      }
      // The disk can then work while the next blocks are written, which shortens the commit's sync.
      if (!part.large_body.empty()) file.write_behind(offset - part.large_body.size(), part.large_body.size());
    }
  }

 private:
  static constexpr std::size_t max_copied_bytes = kibibytes(256).bytes;

  struct Part {
    std::string joined;
    std::string_view large_body;  ///< follows it
  };

  std::vector<Part> parts_;
  std::uint64_t size_ = 0;
};

}  // namespace

EventLog::EventLog(store::Store& store, Environment& environment, const Settings* settings, Warn warn,
                   session::TroubleList* troubles)
    : store_(store),
      environment_(environment),
      warn_(std::move(warn)),
      troubles_(troubles),
      disk_reserve_(settings != nullptr ? settings->disk_reserve : ByteSize{}),
      state_(EventLogState::read(store)),
      stored_state_(state_.encode()),
      segments_(read_segments(store)) {
  if (settings != nullptr) state_.settings = settings->provenance;
  for (const Segment& segment : segments_) {
    total_size_ += segment.size;
    // The state's record may have been set aside as damaged.
    state_.next_segment = std::max(state_.next_segment, segment.number + 1);
    state_.next_id = std::max(state_.next_id, segment.range.first_id + segment.range.count);
  }
}

/// Sources pause when a disk is down to its reserve. So before it comes to that, events shrink to a small part of it.
/// They also shrink to a small part of what is free while content lacks room.
bool EventLog::crowds_live_data() const {
  return std::ranges::any_of(directories_, [&](const std::string& directory) {
    try {
      const DiskSpace space = store_.files().space(directory);
      const std::uint64_t reserve = space::disk_reserve(disk_reserve_, space);
      if (space.total == 0 || total_size_ <= reserve / min_segments) return false;
      return space.free / 2 < reserve ||
             (total_size_ > space.free / min_segments &&
              store_.budget().needs_space_on(store_.files().status(directory).value_or(FileStatus{}).device));
    } catch (const FileError&) {
      return false;  // writing there will tell what is wrong
    }
  });
}

bool EventLog::is_out_of_bounds() const {
  return !segments_.empty() && (total_size_ > state_.settings.max_size.bytes ||
                                segments_.front().range.latest < environment_.time_of_day() - state_.settings.max_age);
}

bool EventLog::is_full(const Segment& segment, TimePoint now) const {
  const Settings::Provenance& settings = state_.settings;
  return segment.size + unsynced_size_ >= std::min(settings.max_size.bytes / min_segments, max_segment_bytes) ||
         segment.range.earliest < now - settings.max_age / min_segments;
}

void EventLog::append(const EncodedBlock& block) {
  EventRange range = block.range;
  range.first_id = state_.next_id;
  if (range.count == 0) return;
  try {
    if (!block.failure.empty()) throw Error(block.failure);
    // Each try begins a new segment, and so goes to the next directory.
    for (std::size_t tries_left = directories_.size();; --tries_left) {
      try {
        write(block, range);
        break;
      } catch (const FileError& error) {
        close_segment();
        if (tries_left == 0) throw;
        if (tries_left == 1 && is_out_of_space(error) && !delete_oldest()) throw;
      }
    }
  } catch (const std::exception& error) {
    close_segment();
    lose(range, error.what());
  }
  state_.next_id += range.count;
}

void EventLog::write(const EncodedBlock& block, const EventRange& range) {
  if (file_ && is_full(segments_.back(), range.latest)) close_segment();
  if (!file_) open_segment(range.latest);

  // If the write fails the segment is closed, so no later block refers to what the catalog has gained here.
  const std::uint64_t start = segments_.back().size + unsynced_size_;
  std::deque<std::string> packed_here;
  BlockSequence out;
  std::vector<std::uint64_t> offsets;
  for (const auto& [set, packed] : block.columns) {
    const std::optional<std::uint64_t> stored = columns_.find(set);
    offsets.push_back(stored.value_or(start + out.size()));
    if (stored) continue;
    columns_.add(set, offsets.back());
    out.add({}, packed.empty() ? packed_here.emplace_back(set.pack()) : packed);
  }
  out.add(block.index(range.first_id, offsets), block.body);

  const DiskSpace space = store_.files().space(directory_);
  if (space.total > 0 && space.free < out.size() + std::min({last_free_bytes, space.total / last_free_share,
                                                             space::disk_reserve(disk_reserve_, space) / 2})) {
    throw FileError("write provenance to", directory_, ENOSPC);
  }
  out.write(*file_, start);
  unsynced_size_ += out.size();
  unsynced_.extend(range);
}

void EventLog::open_segment(TimePoint now) {
  FileSystem& files = store_.files();
  columns_ = {};
  if (!std::exchange(has_begun_, true)) {
    remove_orphans();
    // Many short runs must not make as many files.
    if (!segments_.empty() && !is_full(segments_.back(), now)) {
      const Segment& last = segments_.back();
      const std::optional<std::string> path = last.find(store_, files);
      const bool follows_on = last.range.first_id + last.range.count == state_.next_id;
      if (follows_on && path && files.status(*path).value_or(FileStatus{}).size == last.size) {
        file_ = files.open(*path, OpenMode::update);
        directory_ = path->substr(0, path->rfind('/'));
        return;
      }
    }
  }
  const Segment segment{state_.next_segment++};
  directory_ = directories_[segment.number % directories_.size()];
  file_ = files.open(directory_ + '/' + segment.file_name(), OpenMode::create_private);
  is_name_synced_ = false;
  segments_.push_back(segment);
}

/// Deletes segment files that have no record. A crash may have come before a file's first commit, or after its last.
void EventLog::remove_orphans() {
  for (const std::string& directory : directories_) {
    try {
      for (const std::string& name : store_.files().list(directory)) {
        const std::optional<std::uint64_t> number = Segment::number_in(name);
        if (!number || std::ranges::binary_search(segments_, *number, {}, &Segment::number)) continue;
        store_.files().remove(fmt::format("{}/{}", directory, name));
      }
    } catch (const FileError& error) {
      warn_(fmt::format("unused provenance files stay until the next start: {}", error.what()));
    }
  }
}

void EventLog::sync() {
  if (unsynced_size_ == 0) return;
  SLUICE_ASSERT(file_ && !segments_.empty());
  try {
    file_->sync();
    if (!std::exchange(is_name_synced_, true)) store_.files().sync_directory(directory_);
  } catch (const FileError& error) {
    unsynced_size_ = 0;
    lose(std::exchange(unsynced_, {}), error.what());
    file_.reset();
    if (segments_.back().size == 0) remove_unused_segment();
    if (is_out_of_space(error)) delete_oldest();
    return;
  }
  count_as_durable();
}

void EventLog::count_as_durable() {
  const std::uint64_t size = std::exchange(unsynced_size_, 0);
  Segment& segment = segments_.back();
  segment.size += size;
  segment.range.extend(std::exchange(unsynced_, {}));
  segment.write(changes_);
  total_size_ += size;
  if (troubles_ != nullptr) troubles_->clear(trouble_subject);
  if (lost_in_a_row_ == 0) return;
  warn_(fmt::format("provenance is recorded again; {} events were lost", std::exchange(lost_in_a_row_, 0)));
}

void EventLog::close_segment() {
  sync();
  if (!file_) return;
  file_.reset();
  if (segments_.back().size == 0) remove_unused_segment();
}

void EventLog::remove_unused_segment() {
  remove_file(segments_.back());
  segments_.pop_back();
}

/// On a full disk the oldest events make room, without waiting for a commit that may itself need it.
bool EventLog::delete_oldest() {
  if (segments_.empty()) return false;
  remove_file(drop_oldest());
  return true;
}

Segment EventLog::drop_oldest() {
  SLUICE_ASSERT(!segments_.empty() && unsynced_size_ == 0);
  const Segment oldest = segments_.front();
  segments_.pop_front();
  if (segments_.empty()) file_.reset();
  total_size_ -= oldest.size;
  oldest.erase(changes_);
  return oldest;
}

void EventLog::remove_file(const Segment& segment) {
  try {
    if (const auto path = segment.find(store_, store_.files())) store_.files().remove(*path);
  } catch (const FileError& error) {
    if (lost_in_a_row_ == 0) warn_(fmt::format("a provenance file stays until the next start: {}", error.what()));
  }
}

void EventLog::lose(const EventRange& range, std::string_view cause) {
  const std::string message = fmt::format("the flow goes on without provenance until this is fixed: {}", cause);
  if (lost_in_a_row_ == 0) warn_(message);
  if (troubles_ != nullptr) troubles_->report(trouble_subject, message);
  lost_in_a_row_ += range.count;
  state_.lost.extend(range);
}

void EventLog::commit(const store::Changes& changes) {
  store::PreparedCommit prepared(changes);
  commit(prepared);
}

void EventLog::commit(store::PreparedCommit& prepared) {
  if (unsynced_size_ > 0) {
    store::UnsyncedFile events{store::UnsyncedFile::Repository::provenance,
                               segments_.back().file_name(),
                               [this] { sync(); },
                               is_name_synced_ && lost_in_a_row_ == 0 ? file_ : nullptr,
                               segments_.back().size,
                               unsynced_size_};
    if (!store_.secure_files(prepared, std::move(events))) count_as_durable();
  }
  while (!segments_.empty() && crowds_live_data()) {
    if (!std::exchange(has_warned_of_full_disk_, true))
      warn_("the disk is nearly full, so the oldest provenance events are deleted early");
    delete_oldest();
  }
  std::vector<Segment> dropped;
  while (is_out_of_bounds()) dropped.push_back(drop_oldest());
  if (state_.lost.latest < environment_.time_of_day() - state_.settings.max_age) state_.lost = {};
  if (std::string state = state_.encode(); state != stored_state_) {
    state_.write(changes_);
    stored_state_ = std::move(state);
  }
  prepared.add(std::exchange(changes_, {}));
  store_.commit(prepared);
  for (const Segment& segment : dropped) remove_file(segment);
}

}  // namespace sluice::provenance
