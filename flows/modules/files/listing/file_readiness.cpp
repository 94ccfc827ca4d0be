#include <algorithm>
#include <utility>

#include <sluice/flows/modules/files/listing/file_readiness.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

using Kind = FileReadiness::Verdict::Kind;

constexpr auto quiet_period = "Quiet Period";

/// By default a quarter of an hour, which is about as long as Linux keeps a TCP connection that gets no answer.
constexpr int quiet_periods_kept = 15;

constexpr std::chrono::minutes abandoned_after{15};

}  // namespace

PropertySpec FileReadiness::property() {
  return {quiet_period,
          "How long a file must stay unchanged where Sluice cannot see whether it is being written. Lower it only if "
          "files are renamed into place.",
          PropertyType::duration, "1 min"};
}

FileReadiness::FileReadiness(Setup& setup)
    : quiet_period_(std::min<Duration>(setup.duration(quiet_period), std::chrono::days(365))) {}

FileReadiness::Verdict FileReadiness::check(Step& step, const std::string& path, File& file, const FileStatus& status) {
  const Writers writers = file.writers();
  if (writers == Writers::none || (writers == Writers::unknown && quiet_period_ == Duration::zero())) return {};

  const TimePoint today = step.environment().time_of_day();
  if (writers == Writers::some) {
    const bool is_idle = std::max(status.modified, status.changed) <= today - abandoned_after;
    return {is_idle ? Kind::abandoned : Kind::being_written};
  }
  if (!std::exchange(has_logged_unseen_writers_, true)) {
    step.log(LogLevel::warn,
             fmt::format("cannot see whether {} is being written, so such files must stay unchanged for {} ({}). "
                         "Seeing that takes a local file system, and CAP_LEASE or the file's ownership",
                         printable(path), to_text(quiet_period_), quiet_period));
  }
  if (status.modified <= today - quiet_period_) return {Kind::ready, true};

  // Its date may be in the future, so it is also watched.
  const TimePoint now = step.environment().now();
  this_round_.insert(last_round_.extract(path));
  Observation& observation = this_round_.try_emplace(path, Observation{status, now}).first->second;
  if (!observation.status.is_same_version(status)) observation = {status, now, true};
  const Duration wait = quiet_period_ - std::max(now - observation.since, today - status.modified);
  if (wait <= Duration::zero()) return {Kind::ready, true};
  return {observation.has_changed ? Kind::being_written : Kind::too_fresh, true, wait};
}

TimePoint FileReadiness::keep_until(Step& step, const FileStatus& status) const {
  const TimePoint last_touched = std::min(std::max(status.modified, status.changed), step.environment().time_of_day());
  return last_touched + quiet_period_ * quiet_periods_kept;
}

void FileReadiness::begin_round() { last_round_ = std::exchange(this_round_, {}); }

std::string FileReadiness::explain(const std::string& path, Verdict::Kind kind) {
  if (kind != Kind::abandoned) return fmt::format("{} is still being written, and is left for a later run", path);
  return fmt::format(
      "{} has not changed for {}, but a process has it open for writing; it is taken once that closes it", path,
      to_text(Duration(abandoned_after)));
}

}  // namespace sluice::files_module
