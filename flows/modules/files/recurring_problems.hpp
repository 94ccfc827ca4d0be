#pragma once

// Keeps a source from logging the same problem each time that it polls its directory.

#include <cerrno>
#include <set>
#include <string>
#include <utility>

#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

/// Throws Outage if the process has run out of descriptors or memory, which is no fault of the file being handled.
inline void throw_if_exhausted(const FileError& error) {
  if (error.code() == EMFILE || error.code() == ENFILE || error.code() == ENOMEM) throw Outage(printable(error.what()));
}

/// The problems that a source meets again at each round of polling. Each is logged when it begins, and ends with the
/// first round that does not meet it.
class RecurringProblems {
 public:
  /// For what is skipped by a rule. It is only logged.
  void warn(Step& step, const std::string& message) {
    if (is_new(message)) step.log(LogLevel::warn, printable(message));
  }

  /// For input that should be taken and cannot be. See Step::report_trouble().
  void report(Step& step, const std::string& message) {
    if (is_new(message)) step.report_trouble(message, printable(message));
  }

  /// For an error that the next round may not meet. A file that has gone is no problem.
  void report_retry(Step& step, const FileError& error) {
    throw_if_exhausted(error);
    if (error.code() != ENOENT) report(step, fmt::format("{}; it will be tried again", error.what()));
  }

  void end_round(Step& step) {
    for (const std::string& message : last_round_) {
      if (!this_round_.contains(message)) step.clear_trouble(message);
    }
    last_round_ = std::exchange(this_round_, {});
  }

 private:
  bool is_new(const std::string& message) {
    return this_round_.insert(message).second && !last_round_.contains(message);
  }

  std::set<std::string> last_round_;
  std::set<std::string> this_round_;
};

}  // namespace sluice::files_module
