#include <algorithm>
#include <cerrno>
#include <system_error>

#include <sluice/flows/modules/files/listing/ready_file_queue.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>

namespace sluice::files_module {
namespace {

constexpr std::chrono::seconds retry_delay{30};

}  // namespace

void ReadyFileQueue::begin_round(Step& step) {
  guard_.check_mounts(step, problems_);
  readiness_.begin_round();
  fresh_.clear();
  const TimePoint now = step.environment().now();
  for (const auto& [path, failed] : set_aside_) problems_.report(step, failed.message);
  std::erase_if(set_aside_, [&](const auto& entry) { return entry.second.until <= now; });
}

Listing ReadyFileQueue::list(Step& step) {
  Listing listing = list_files(selection_, step, problems_);
  guard_.note_mounts(step, listing.other_devices);
  return listing;
}

void ReadyFileQueue::refill(Step& step, const std::function<void(std::deque<ListedFile>&)>& narrow) {
  guard_.require(step);
  begin_round(step);
  listed_ = list(step).files;
  narrow(listed_);
  guard_.require(step);
}

void ReadyFileQueue::refill(Step& step, FileClaims& claims) {
  guard_.require(step, claims.state_at_risk());
  begin_round(step);
  displaced_ = claims.settle(step, guard_, problems_);
  Listing listing = list(step);
  if (claims.locate(step, listing.claimed, problems_)) {
    displaced_ = claims.settle(step, guard_, problems_);
    listing = list(step);
  }
  listed_ = std::move(listing.files);
}

std::optional<FileClaim> ReadyFileQueue::next(Step& step) {
  if (step.only_finishes() && selection_.to_remove) listed_.clear();
  while (!empty() && !step.stop_token().stop_requested()) {
    FileClaim claim;
    if (displaced_.empty()) {
      claim.file = std::move(listed_.front());
      listed_.pop_front();
    } else {
      claim = {.file = displaced_.back().file, .hidden_name = displaced_.back().hidden_name};
      displaced_.pop_back();
    }
    try {
      if (complete_if_ready(step, claim)) return claim;
    } catch (const FileError& error) {
      if (error.code() == EWOULDBLOCK) {
        leave_for_later(step, claim.file);  // a file server has leased it to a client, who may be writing
      } else if (error.code() != ENOENT) {
        report(step, claim.file, error);
      }
    }
  }
  return std::nullopt;
}

bool ReadyFileQueue::complete_if_ready(Step& step, FileClaim& claim) {
  using Kind = FileReadiness::Verdict::Kind;
  if (set_aside_.contains(claim.file.path())) return false;
  FileSystem& files = step.environment().files();
  const bool hidden = !claim.hidden_name.empty();
  const std::string path = hidden ? claim.hidden_path() : claim.file.path();
  const auto file = files.open(path, OpenMode::read);
  claim.version = file->status();
  // The listing may be old by now. A hidden file matched the filters once, and nothing else would ever take it.
  if (!hidden && !selection_.admits(claim.version, step.environment().time_of_day())) return false;
  const bool is_as_listed =
      claim.file.folder->relative.empty() && !claim.file.is_link && claim.file.inode == claim.version.inode;
  if (!is_as_listed && !selection_.follows_links && !is_inside(files, selection_.directory, path, claim.version)) {
    leave_for_later(step, claim.file);
    return false;
  }

  const FileReadiness::Verdict verdict = readiness_.check(step, path, *file, claim.version);
  if (verdict.kind == Kind::ready) {
    claim.writers_unseen = verdict.writers_unseen;
    if (verdict.writers_unseen) claim.keep_until = readiness_.keep_until(step, claim.version);
    return true;
  }
  if (step.single_pass() && verdict.kind == Kind::too_fresh && !hidden && !waited_) {
    fresh_.push_back(claim.file);
    fresh_until_ = std::max(fresh_until_, step.environment().now() + verdict.wait);
  } else if (step.single_pass() || verdict.kind == Kind::abandoned) {
    problems_.report(step, FileReadiness::explain(claim.file.path(), verdict.kind));
  }
  return false;
}

void ReadyFileQueue::leave_for_later(Step& step, const ListedFile& file) {
  if (!step.single_pass()) return;
  problems_.report(step, FileReadiness::explain(file.path(), FileReadiness::Verdict::Kind::being_written));
}

std::optional<Duration> ReadyFileQueue::end_round(Step& step) {
  if (fresh_.empty()) {
    problems_.end_round(step);
    return std::nullopt;
  }
  waited_ = true;
  listed_ = std::exchange(fresh_, {});
  return std::max(fresh_until_ - step.environment().now(), Duration::zero());
}

void ReadyFileQueue::set_aside(Step& step, const ListedFile& file, const FileError& error) {
  if (error.code() == ENOENT) return;
  set_aside_.insert_or_assign(file.path(),
                              FailedFile{step.environment().now() + retry_delay, report(step, file, error)});
}

std::string ReadyFileQueue::report(Step& step, const ListedFile& file, const FileError& error) {
  // One file with a bad block must not hold up the others.
  if (error.is_outage() && error.code() != EIO) throw Outage(printable(error.what()));
  // The error's own message may hold a hidden name, which differs each time and means nothing to the reader.
  // That of a file that is too large names the disk instead.
  std::string message =
      fmt::format("cannot take {}: {}; it is passed over", file.path(),
                  error.code() == EFBIG ? error.what() : std::generic_category().message(error.code()));
  problems_.report(step, message);
  return message;
}

}  // namespace sluice::files_module
