#pragma once

// The flowfiles that wait for their descendants. The ids of siblings' waits differ as their serials do, so siblings
// that began to wait together share one record.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/table.hpp>
#include <sluice/flows/session/outcome.hpp>

namespace sluice::waiting {

/// Joins the waits that can share a page. Each result has the id of its first flowfile's wait.
std::vector<session::DescendantWait> join_siblings(std::vector<session::DescendantWait> waits);

/// The id of the wait of one of the flowfiles in a result of join_siblings().
Uuid wait_id_at(const Uuid& first, const Siblings& flowfiles, std::size_t index);

/// Is stored under the id of its last wait, so that one seek finds it from any.
class AncestorPage {
 public:
  static void store(Table& table, const Uuid& first, const Siblings& flowfiles);

  /// The id of the last wait on the page that has this one, if any page does.
  static std::optional<Uuid> last_for(const Table& table, const Uuid& id);
  static std::optional<AncestorPage> load_for(const Table& table, const Uuid& id);

  const Uuid& first() const { return first_; }
  const Uuid& last() const { return last_; }

  /// The flowfile of that wait, if it is on this page.
  std::optional<Siblings> find(const Uuid& id) const;

  void erase(Table& table) const;

 private:
  AncestorPage(const Uuid& last, Siblings flowfiles);

  Uuid first_;
  Uuid last_;
  Siblings flowfiles_;
};

}  // namespace sluice::waiting
