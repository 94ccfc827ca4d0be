#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::session {

/// What keeps work from moving just now, with one cause for each subject. Thread-safe.
class TroubleList {
 public:
  /// Returns whether this is news: the subject had no trouble, or another.
  bool report(std::string subject, std::string cause);

  /// Returns whether the subject had a trouble.
  bool clear(std::string_view subject);
  void clear_all();

  /// The causes of the first ten subjects, and then a line that counts the rest.
  std::vector<std::string> causes() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> causes_;
};

}  // namespace sluice::session
