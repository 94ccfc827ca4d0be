#include <algorithm>

#include <fmt/core.h>

#include <sluice/flows/model/failure_marks.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice {
namespace {

using Marks = std::vector<FailureMark>;

/// Adds the mark, unless its wait has one of the same relationship. Of those two, the earlier stays.
void add(Marks& marks, const FailureMark& mark) {
  const auto same_wait = std::ranges::equal_range(marks, mark.wait, {}, &FailureMark::wait);
  const auto same = std::ranges::find_if(same_wait, [&](const FailureMark& other) {
    return other.cause->processor == mark.cause->processor && other.cause->relationship == mark.cause->relationship;
  });
  if (same == same_wait.end()) {
    marks.insert(same, mark);
  } else if (mark.cause->time < same->cause->time) {
    *same = mark;
  }
}

/// Calls `change` on a copy of the marks of each group that `concerns` picks.
template <class Concerns, class Change>
std::optional<Batch> with_changed_marks(const Batch& batch, const Concerns& concerns, const Change& change) {
  if (std::ranges::none_of(batch.groups(), [&](const Siblings& group) { return concerns(*group.traits); })) {
    return std::nullopt;
  }
  Batch changed;
  for (Siblings group : batch.groups()) {
    if (concerns(*group.traits)) {
      const auto traits = std::make_shared<Traits>(*group.traits);
      Marks marks = traits->failures ? *traits->failures : Marks();
      change(*traits, marks);
      traits->failures = marks.empty() ? nullptr : std::make_shared<Marks>(std::move(marks));
      group.traits = traits;
    }
    changed.append(std::move(group));
  }
  return changed;
}

bool has_marks(const Traits& traits) { return traits.failures != nullptr; }

/// Whether the processor has made fragments or a bundle of the flowfile, which have its marks and go on in its place.
bool is_superseded(const ProcessorExit& exit, const Traits& traits) {
  if (exit.relationship != "original") return false;
  const Split* split = traits.is_fragment ? nullptr : traits.split.get();
  return exit.is_merge || (split != nullptr && split->splitter == exit.processor && split->count > 0);
}

}  // namespace

std::optional<Batch> marked_after(const ProcessorExit& exit, const Batch& batch, const Environment& environment) {
  const auto is_outdated = [&](const FailureMark& mark) {
    return mark.cause->processor == exit.processor && mark.cause->relationship != exit.relationship;
  };
  if (!exit.is_failure) {
    return with_changed_marks(batch, has_marks, [&](const Traits& traits, Marks& marks) {
      if (is_superseded(exit, traits)) marks.clear();
      std::erase_if(marks, is_outdated);
    });
  }

  std::shared_ptr<const FailureCause> cause;
  const auto is_awaited = [](const Traits& traits) { return traits.awaited_by != nullptr; };
  return with_changed_marks(batch, is_awaited, [&](const Traits& traits, Marks& marks) {
    if (!cause) {
      cause = std::make_shared<FailureCause>(FailureCause{
          std::string(exit.processor), std::string(exit.relationship),
          exit.reason.empty() ? fmt::format("it went to '{}'", exit.relationship) : std::string(exit.reason),
          environment.now()});
    }
    std::erase_if(marks, is_outdated);
    for (const Uuid& wait : *traits.awaited_by) add(marks, {wait, cause});
  });
}

std::optional<Batch> without_marks(const Batch& batch, const std::function<bool(const std::string& processor)>& drops) {
  return with_changed_marks(batch, has_marks, [&](const Traits& /*traits*/, Marks& marks) {
    std::erase_if(marks, [&](const FailureMark& mark) { return drops(mark.cause->processor); });
  });
}

void inherit_marks(Traits& bundle, const Traits& member) {
  if (!member.failures) return;
  // A bundle may gain a mark from each of its members, so a list that nothing else refers to grows in place.
  if (bundle.failures.use_count() != 1) {
    bundle.failures = std::make_shared<Marks>(bundle.failures ? *bundle.failures : Marks());
  }
  for (const FailureMark& mark : *member.failures) add(*std::const_pointer_cast<Marks>(bundle.failures), mark);
}

std::span<const FailureMark> marks_for(const Traits& traits, const Uuid& wait) {
  if (!traits.failures) return {};
  const auto found = std::ranges::equal_range(*traits.failures, wait, {}, &FailureMark::wait);
  return {found.begin(), found.end()};
}

}  // namespace sluice
