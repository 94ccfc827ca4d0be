#pragma once

// What is wrong with a consumer at the moment, and how that reaches Step::report_trouble().

#include <chrono>
#include <map>
#include <string>
#include <utility>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::kafka_module {

/// Causes by their subjects.
using Troubles = std::map<std::string, std::string>;

/// Messages that are gone for good. They are troubles for long enough that a monitor sees them.
class Losses {
 public:
  void add(const std::string& subject, std::string cause) {
    all_["loss in " + subject] = {std::move(cause), std::chrono::steady_clock::now() + std::chrono::minutes(10)};
  }

  Troubles recent() const {
    Troubles troubles;
    for (const auto& [subject, loss] : all_) {
      if (std::chrono::steady_clock::now() < loss.shown_until) troubles[subject] = loss.cause;
    }
    return troubles;
  }

 private:
  struct Loss {
    std::string cause;
    std::chrono::steady_clock::time_point shown_until;
  };

  std::map<std::string, Loss> all_;
};

class TroubleReporter {
 public:
  /// Reports those that are new, and clears those that have gone. Each task has subjects of its own.
  void update(Troubles now, Step& step) {
    if (now == reported_) return;
    const std::string prefix = std::to_string(step.task()) + ' ';
    for (const auto& [subject, cause] : reported_) {
      if (!now.contains(subject)) step.clear_trouble(prefix + subject);
    }
    for (const auto& [subject, cause] : now) step.report_trouble(prefix + subject, cause);
    reported_ = std::move(now);
  }

 private:
  Troubles reported_;
};

}  // namespace sluice::kafka_module
