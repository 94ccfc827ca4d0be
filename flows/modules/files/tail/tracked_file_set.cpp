#include <algorithm>
#include <tuple>
#include <utility>

#include <sluice/flows/modules/files/tail/tracked_file_set.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::files_module {
namespace {

constexpr std::string_view settings_key = "settings";
constexpr std::string_view since_key = "since";

/// Lost lines cannot be recovered, so a gap is reported for long enough to raise an alert, and then ends.
constexpr Duration gap_shown_for = std::chrono::minutes(15);

constexpr Duration unfinished_line_timeout = std::chrono::minutes(1);

std::deque<TrackedFile*> in_reading_order(std::deque<TrackedFile*> tracked_files) {
  std::erase_if(tracked_files, [](const TrackedFile* it) { return !it->has_more(); });
  std::ranges::sort(tracked_files, {},
                    [](const TrackedFile* it) { return std::tie(it->is_live, it->status.modified, it->path); });
  return tracked_files;
}

}  // namespace

void TrackedFileSet::load(Step& step, std::string settings, const std::function<bool(const std::string&)>& is_wanted) {
  Table& state = step.state();
  settings_ = std::move(settings);
  is_new_ = state.get(settings_key).value_or(StoredValue{}).bytes != settings_;
  if (const auto since = state.get(since_key); since && !is_new_) watched_since_ = Decoder(since->bytes).time();
  for (auto key = state.first(TrackedFile::key_prefix); key; key = state.next(TrackedFile::key_prefix, *key)) {
    TrackedFile tracked = TrackedFile::load(*key, state.get(*key).value_or(StoredValue{}));
    if (is_wanted(tracked.origin)) {
      tracked_files_.push_back(std::move(tracked));
    } else {
      state.erase(*key);
    }
  }
}

std::set<std::string> TrackedFileSet::origins() const {
  std::set<std::string> paths;
  for (const TrackedFile& tracked : tracked_files_) paths.insert(tracked.origin);
  return paths;
}

std::deque<TrackedFile*> TrackedFileSet::update(Step& step, std::vector<FoundFile> candidates,
                                                const DirectoryGuard& guard, RecurringProblems& problems) {
  if (std::exchange(is_new_, false)) step.state().put(settings_key, {settings_});
  if (!watched_since_) {
    watched_since_ = step.environment().time_of_day();
    step.state().put(since_key, {Encoder().time(*watched_since_).take()});
  }
  // A file that is live under one name and rotated by another's pattern counts as live.
  std::set<std::string> live;
  for (const FoundFile& candidate : candidates) {
    if (candidate.is_live()) live.insert(candidate.path);
  }
  std::erase_if(candidates, [&](const FoundFile& it) { return !it.is_live() && live.contains(it.path); });
  std::ranges::sort(candidates, {}, [](const FoundFile& it) {
    return std::tuple(it.is_live(), it.status.modified, std::string_view(it.path));
  });
  RotationMatcher::Result round = RotationMatcher(tracked_files_, archives_, step, problems).run(candidates, guard);
  for (const std::string& gap : round.gaps) gaps_.insert_or_assign(gap, step.environment().now());
  return in_reading_order(std::move(round.present));
}

std::optional<std::deque<TrackedFile*>> TrackedFileSet::update_open_files(Step& step) {
  std::deque<TrackedFile*> open;
  for (TrackedFile& tracked : tracked_files_) {
    try {
      if (tracked.open_file && tracked.position.matches(*tracked.open_file)) {
        tracked.note(tracked.open_file->status(), step.environment().now());
        open.push_back(&tracked);
      }
    } catch (const FileError&) {
      tracked.open_file.reset();
    }
  }
  if (open.empty()) return std::nullopt;
  return in_reading_order(std::move(open));
}

void TrackedFileSet::report(Step& step, RecurringProblems& problems) {
  const TimePoint now = step.environment().now();
  for (const auto& [gap, since] : gaps_) problems.report(step, gap);
  std::erase_if(gaps_, [&](const auto& gap) { return now - gap.second >= gap_shown_for; });

  const TimePoint long_ago = step.environment().time_of_day() - unfinished_line_timeout;
  for (const TrackedFile& tracked : tracked_files_) {
    if (tracked.inode == 0 || tracked.position.offset >= tracked.size) continue;
    if (!tracked.is_exhausted && step.single_pass()) {
      problems.warn(step, fmt::format("the last {} bytes of {} may not be complete, and are left for a later run",
                                      tracked.size - tracked.position.offset, tracked.path));
    }
    if (!tracked.is_exhausted || (tracked.modified > long_ago && !step.single_pass())) continue;
    problems.warn(step,
                  fmt::format("the last line of {} has no line break, and is held until it gets one or the file is "
                              "rotated",
                              tracked.path));
  }
}

}  // namespace sluice::files_module
