#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/trouble_list.hpp>
#include <sluice/storage/provenance/segments.hpp>

namespace sluice::provenance {

/// Writes provenance events, and deletes the oldest. Live data comes first: when events cannot be written, it counts
/// them as lost and warns, and the commit still happens. A store has one at a time. It blocks, and is not thread-safe.
class EventLog {
 public:
  using Warn = std::function<void(const std::string& message)>;

  /// If `settings` is null, it uses those of the last run. It touches no file yet. It keeps an entry in `troubles` for
  /// as long as events are being lost.
  EventLog(store::Store& store, Environment& environment, const Settings* settings, Warn warn,
           session::TroubleList* troubles = nullptr);

  bool is_enabled() const { return state_.settings.enabled; }

  /// Whether the next commit would drop events.
  bool has_excess() const { return is_out_of_bounds() || crowds_live_data(); }

  /// Writes one block, and those of its column sets that the segment lacks. It becomes visible with the next commit.
  void append(const EncodedBlock& block);

  /// Commits the changes, and with them all that was appended. Throws only what Store::commit() does.
  void commit(store::PreparedCommit& prepared);
  void commit(const store::Changes& changes);

 private:
  bool is_out_of_bounds() const;
  bool crowds_live_data() const;
  bool is_full(const Segment& segment, TimePoint now) const;
  void write(const EncodedBlock& block, const EventRange& range);
  void open_segment(TimePoint now);
  void remove_orphans();
  void sync();
  void count_as_durable();
  void close_segment();
  bool delete_oldest();
  Segment drop_oldest();
  void remove_unused_segment();
  void remove_file(const Segment& segment);
  void lose(const EventRange& range, std::string_view cause);

  store::Store& store_;
  Environment& environment_;
  Warn warn_;
  session::TroubleList* troubles_;
  const std::vector<std::string> directories_ = store_.provenance_directories();
  std::optional<ByteSize> disk_reserve_;
  EventLogState state_;
  std::string stored_state_;

  /// For the last segment, `size` and `range` cover only what is synced.
  std::deque<Segment> segments_;
  std::uint64_t total_size_ = 0;
  store::Changes changes_;

  std::shared_ptr<File> file_;  ///< of the last segment
  std::string directory_;       ///< of `file_`
  ColumnCatalog columns_;       ///< of `file_`
  bool is_name_synced_ = true;
  std::uint64_t unsynced_size_ = 0;
  EventRange unsynced_;
  bool has_begun_ = false;
  bool has_warned_of_full_disk_ = false;
  std::uint64_t lost_in_a_row_ = 0;
};

}  // namespace sluice::provenance
