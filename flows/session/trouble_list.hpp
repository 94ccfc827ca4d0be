#pragma once

// Troubles are problems that keep some work from moving. They show in `status` and `/health` until they are cleared.

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace spdlog {
class logger;
}

namespace sluice::session {

struct TroubleCause {
  std::string text;
  std::string public_part;  ///< see Step::report_trouble(); may be empty
};

/// The current troubles, with one cause for each subject. Thread-safe.
class TroubleList {
 public:
  /// Returns whether the trouble is new: the subject had none, or one with another cause.
  bool report(std::string subject, std::string cause, std::string public_part = {});

  /// Returns whether the subject had a trouble.
  bool clear(std::string_view subject);
  void clear_all();

  /// The causes of the first ten subjects, and then a line that counts the rest.
  std::vector<TroubleCause> list() const;

  /// The texts of list().
  std::vector<std::string> causes() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, TroubleCause, std::less<>> causes_;
};

/// Reports a processor's trouble, and logs a warning if it is new. Without a list, every report is new.
void report_and_log(TroubleList* troubles, spdlog::logger& logger, std::string_view processor, std::string subject,
                    const std::string& cause, std::string public_part = {});

}  // namespace sluice::session
