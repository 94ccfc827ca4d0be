#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/storage/space/disk_budget.hpp>

namespace sluice::space {

/// Frees disk space. It deletes or retains the content files that no flowfile needs, and trims those that are mostly
/// unneeded by copying out the needed ranges. All that it is given must outlive it. Thread-safe. Its calls block.
class Reclaimer {
 public:
  /// How long a file must stay mostly unneeded before it is trimmed, since most such files are about to be deleted
  /// anyway. Finding the needed ranges reads all records, so this is also the least time between two trimmings.
  static constexpr Duration trim_delay = std::chrono::seconds(5);

  Reclaimer(const metadata::Database& database, content::ContentStore& content, content::RetainedContent& retained,
            DiskBudget& budget)
      : database_(database), content_(content), retained_(retained), budget_(budget) {}

  /// See Store::reclaim().
  std::optional<TimePoint> reclaim(TimePoint now, const std::stop_token& stop);

  /// See Store::shortage().
  std::optional<std::string> shortage(const SpaceRequest& request, const std::stop_token& stop);

 private:
  void collect(const std::stop_token& stop);
  void remove(const std::string& path, const std::stop_token& stop);
  void retire(const content::SizedContent& file, bool is_retainable, const std::stop_token& stop);
  std::optional<TimePoint> trim_what_is_due(bool is_awaited, const std::stop_token& stop);
  void trim(const std::set<std::uint64_t>& ids, const std::stop_token& stop);
  void trim(std::uint64_t id, content::ByteRanges& needed, const std::stop_token& stop);

  /// One bad file must not hold up the others. reclaim() reports the failure at its end.
  template <class Action>
  void tolerate(Action action);

  const metadata::Database& database_;
  content::ContentStore& content_;
  content::RetainedContent& retained_;
  DiskBudget& budget_;

  std::mutex mutex_;
  TimePoint now_ = std::chrono::system_clock::now();  ///< as last given to reclaim()
  std::map<std::uint64_t, TimePoint> sparse_since_;
  TimePoint last_trimming_;
  std::vector<std::string> unremoved_;  ///< paths that are tried again
  std::optional<std::string> failure_;
};

}  // namespace sluice::space
