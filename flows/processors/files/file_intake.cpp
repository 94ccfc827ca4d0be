#include <cerrno>
#include <system_error>

#include <sluice/flows/processors/files/file_intake.hpp>

namespace sluice {
namespace {

constexpr std::chrono::seconds setback_time{30};

}  // namespace

void FileIntake::begin_round(Step& step) {
  warnings_.begin_round();
  readiness_.begin_round();
  fresh_.clear();
  const TimePoint now = step.environment().now();
  for (const auto& [path, setback] : set_aside_) warnings_.warn(step, setback.message);
  std::erase_if(set_aside_, [&](const auto& entry) { return entry.second.until <= now; });
}

void FileIntake::refill(Step& step, const std::function<void(std::deque<ListedFile>&)>& narrow) {
  begin_round(step);
  listed_ = list_files(selection_, step, warnings_).files;
  narrow(listed_);
}

void FileIntake::refill(Step& step, Claims& claims) {
  begin_round(step);
  displaced_ = claims.settle(step, warnings_);
  Listing listing = list_files(selection_, step, warnings_);
  if (claims.locate(step, listing.claimed, warnings_)) {
    displaced_ = claims.settle(step, warnings_);
    listing = list_files(selection_, step, warnings_);
  }
  listed_ = std::move(listing.files);
}

std::optional<Claim> FileIntake::next(Step& step) {
  if (step.only_finishes() && selection_.to_remove) listed_.clear();
  while (!empty() && !step.stop_token().stop_requested()) {
    Claim claim;
    if (displaced_.empty()) {
      claim.file = std::move(listed_.front());
      listed_.pop_front();
    } else {
      claim = {.file = displaced_.back().file, .hidden_name = displaced_.back().hidden_name};
      displaced_.pop_back();
    }
    try {
      if (const auto status = if_ready(step, claim)) {
        claim.version = *status;
        return claim;
      }
    } catch (const FileError& error) {
      // EWOULDBLOCK: a file server has leased it to a client, who may be writing.
      if (error.code() != ENOENT && error.code() != EWOULDBLOCK) report(step, claim.file, error);
    }
  }
  return std::nullopt;
}

std::optional<FileStatus> FileIntake::if_ready(Step& step, const Claim& claim) {
  if (set_aside_.contains(claim.file.path())) return std::nullopt;
  const bool hidden = !claim.hidden_name.empty();
  const std::string path = hidden ? claim.hidden_path() : claim.file.path();
  const auto file = step.environment().files().open(path, OpenMode::read);
  const FileStatus status = file->status();
  const TimePoint now = step.environment().now();
  // The listing may be old by now. A hidden file was admitted once, and has no other way out.
  if (!hidden && !selection_.admits(status, now)) return std::nullopt;

  const FileReadiness::Verdict verdict = readiness_.judge(path, *file, status, now);
  if (verdict == FileReadiness::Verdict::ready) return status;
  if (!step.single_pass()) return std::nullopt;
  if (verdict == FileReadiness::Verdict::too_fresh && !hidden && !waited_) {
    fresh_.push_back(claim.file);
  } else {
    warnings_.warn(step, fmt::format("{} is still being written, and is left for a later run", claim.file.path()));
  }
  return std::nullopt;
}

bool FileIntake::offer_fresh_again() {
  waited_ = true;
  listed_ = std::exchange(fresh_, {});
  return !listed_.empty();
}

void FileIntake::set_aside(Step& step, const ListedFile& file, const FileError& error) {
  if (error.code() == ENOENT) return;
  set_aside_.insert_or_assign(file.path(), Setback{step.environment().now() + setback_time, report(step, file, error)});
}

std::string FileIntake::report(Step& step, const ListedFile& file, const FileError& error) {
  // One file with a bad block must not hold up the others.
  if (error.is_outage() && error.code() != EIO) throw Outage(printable(error.what()));
  // The error's own message may hold a hidden name, which differs each time and means nothing to the reader.
  std::string message =
      fmt::format("cannot take {}: {}; it is passed over", file.path(), std::generic_category().message(error.code()));
  warnings_.warn(step, message);
  return message;
}

}  // namespace sluice
