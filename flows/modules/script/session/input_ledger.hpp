#pragma once

// Follows what workers have done with the inputs of one run, so that after a crash the engine knows which are left, and
// which the code was working on.

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::script_module {

/// It ignores ids that are neither offered nor held. Not thread-safe.
class InputLedger {
 public:
  /// `held` are the inputs that the worker holds from earlier runs.
  InputLedger(const TriggerRun& run, std::span<const InputId> held)
      : first_(run.first_input()), is_settled_(run.offered().size()), held_(held.begin(), held.end()) {}

  /// The first few offered inputs that are not settled.
  std::vector<InputId> waiting(std::size_t most) const {
    std::vector<InputId> ids;
    ids.reserve(std::min(most, waiting_count()));
    for (std::size_t index = 0; index < is_settled_.size() && ids.size() < most; ++index) {
      if (!is_settled_[index]) ids.push_back(first_ + index);
    }
    return ids;
  }

  std::size_t waiting_count() const { return is_settled_.size() - settled_count_; }
  std::size_t settled_count() const { return settled_count_; }
  bool is_unsettled(InputId id) const { return is_offered(id) ? !is_settled_[id - first_] : held_.contains(id); }

  void settle(InputId id) {
    give_back(id);
    if (!is_offered(id)) {
      held_.erase(id);
    } else if (!is_settled_[id - first_]) {
      is_settled_[id - first_] = true;
      ++settled_count_;
    }
  }

  /// The inputs that the worker has reported as `taken`, and has neither settled nor given back.
  std::vector<InputId> taken() const { return {taken_.begin(), taken_.end()}; }

  void take(InputId id) {
    if (is_unsettled(id)) taken_.insert(id);
  }
  void give_back(InputId id) { taken_.erase(id); }

  /// The next worker has taken nothing and holds nothing.
  void forget_worker() {
    taken_.clear();
    held_.clear();
  }

 private:
  bool is_offered(InputId id) const { return id - first_ < is_settled_.size(); }

  InputId first_;
  std::vector<bool> is_settled_;
  std::size_t settled_count_ = 0;
  std::set<InputId> held_;
  std::set<InputId> taken_;
};

}  // namespace sluice::script_module
