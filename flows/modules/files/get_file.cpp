// GetFile takes three polls for each batch: claim(), take() and release(). file_claims.hpp says why that is safe.

#include <algorithm>

#include <sluice/flows/modules/files/directory_uri.hpp>
#include <sluice/flows/modules/files/listing/directory_source.hpp>
#include <sluice/flows/modules/files/listing/polling_backoff.hpp>
#include <sluice/flows/modules/files/listing/ready_file_queue.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::files_module {
namespace {

using When = Source::Next::When;

/// A batch ends here, so that the flow can start on one large file while the next is copied.
constexpr std::uint64_t max_batch_bytes = mebibytes(64).bytes;

/// Each batch costs two commits and two syncs of the directory. So where one turn follows another at once, small files
/// of several turns make one batch.
constexpr std::size_t max_joined_files = 500;
constexpr std::uint64_t max_joined_bytes = mebibytes(4).bytes;

/// A link would not pay for such a file, so whether it may be linked is not looked into.
constexpr std::uint64_t always_copied_bytes = kibibytes(64).bytes;

FileDescriber new_describer() { return FileDescriber("/"); }

class GetFile final : public Source {
 public:
  explicit GetFile(Setup& setup)
      : ready_files_(setup, selection_of(setup, !setup.boolean("Keep Source File"))),
        batch_size_(static_cast<std::size_t>(setup.integer("Batch Size"))),
        polling_interval_(setup.duration("Polling Interval")),
        success_(setup.relationship("success")) {}

  void check(Environment& environment) const override {
    check_input_directory(ready_files_.selection().directory, environment);
  }

  bool consumes() const override { return ready_files_.selection().to_remove; }

  Next poll(Step& step) override {
    switch (std::exchange(stage_, Stage::claiming)) {
      case Stage::starting:
        claims_.load(step);
        break;
      case Stage::taking:
        return take(step);
      case Stage::releasing:
        return release(step);
      case Stage::claiming:
        break;
    }
    return claim(step);
  }

 private:
  enum class Stage { starting, claiming, taking, releasing };

  struct Pick {
    FileClaim claim;
    bool hidden = false;
  };

  Next claim(Step& step) {
    if (!in_round_) begin_round(step);
    if (left_in_turn_ == 0) left_in_turn_ = batch_size_;
    const std::size_t limit = std::min(left_in_turn_, step.room());
    const std::size_t joined_limit = step.is_paced() ? 0 : std::min(max_joined_files, step.room());
    const std::uint64_t joined_bytes = std::min(max_joined_bytes, step.room_bytes());
    bool stored = false;
    for (std::uint64_t bytes = 0; (batch_.size() < limit && bytes < max_batch_bytes) ||
                                  (batch_.size() < joined_limit && bytes < joined_bytes);) {
      auto next = ready_files_.next(step);
      if (!next) break;
      const bool hidden = !next->hidden_name.empty();
      if (!hidden && ready_files_.selection().to_remove)
        next->hidden_name = claimed_name(step.environment().random_uuid());
      if (!next->hidden_name.empty()) claims_.store(step, *next);
      stored = stored || !next->hidden_name.empty();
      bytes += next->version.size;
      batch_.push_back({std::move(*next), hidden});
    }
    left_in_turn_ -= std::min(left_in_turn_, batch_.size());
    if (!stored) return take(step);
    stage_ = Stage::taking;
    return {When::committed};
  }

  Next take(Step& step) {
    const std::vector<Pick> batch = std::exchange(batch_, {});
    try {
      take_all(step, batch);
      step.content().flush();  // so that a full disk shows while the files can still be given back
      claims_.sync(step);
    } catch (...) {
      // The flowfiles are undone, and it may be long before the next poll settles the claims.
      for (const Pick& pick : batch) claims_.restore_name(step, pick.claim);
      throw;
    }
    if (!batch_.empty()) {
      stage_ = Stage::taking;
      return {When::continuing};
    }
    if (stays_in_place(batch)) return go_on(step);
    stage_ = Stage::releasing;
    return {When::committed};
  }

  static bool stays_in_place(const std::vector<Pick>& batch) {
    return std::ranges::all_of(batch, [](const Pick& pick) { return pick.claim.hidden_name.empty(); });
  }

  /// Leaves in `batch_` the files that must wait for room on the disk.
  void take_all(Step& step, const std::vector<Pick>& batch) {
    for (auto pick = batch.begin(); pick != batch.end(); ++pick) {
      if (step.stop_token().stop_requested()) return;
      try {
        take_one(step, *pick);
      } catch (const NoRoom&) {
        // A new listing would begin with the files that have been taken already.
        if (!stays_in_place(batch)) throw;
        return batch_.assign(pick, batch.end());
      } catch (const FileError& error) {
        ready_files_.set_aside(step, pick->claim.file, error);
      }
    }
  }

  /// A file that is hidden and then not taken gets its name back in release().
  void take_one(Step& step, const Pick& pick) {
    FileSystem& files = step.environment().files();
    FileClaim claim = pick.claim;
    const bool keep = claim.hidden_name.empty();
    if (!keep && !pick.hidden && !claims_.hide(step, claim)) {
      if (files.status(claim.file.path())) ready_files_.leave_for_later(step, claim.file);
      return;
    }

    const std::string path = keep ? claim.file.path() : claim.hidden_path();
    const auto file = files.open(path, OpenMode::read);
    const auto is_at_rest = [&] {
      return file->writers() != Writers::some && file->status().is_same_version(claim.version);
    };
    if (!is_at_rest()) return ready_files_.leave_for_later(step, claim.file);
    // A link's target keeps its name, so anyone may change it later. So may a writer that cannot be seen.
    const bool ours = !keep && claim.version.size > always_copied_bytes &&
                      step.environment().time_of_day() >= claim.keep_until &&
                      files.link_status(path).value_or(FileStatus{}).is_same_file(claim.version);
    const Content content =
        ours ? step.content().adopt(path, *file, step.stop_token()) : step.content().copy(*file, step.stop_token());
    if (!is_at_rest()) return ready_files_.leave_for_later(step, claim.file);

    send(step, claim, content);
    claim.taken = true;
    if (!keep) claims_.store(step, claim);
    backoff_.note_input();
  }

  void send(Step& step, const FileClaim& claim, const Content& content) {
    FlowFile flowfile = step.create();
    flowfile.set_content(content);
    describer_.name(flowfile, claim.file);
    describer_.describe(flowfile, claim.version);
    step.set_transit_uri(transit_uri_);
    step.send(flowfile, success_);
  }

  Next release(Step& step) {
    claims_.settle_recent(step, ready_files_.guard(), ready_files_.problems());
    return go_on(step);
  }

  void begin_round(Step& step) {
    listed_at_ = step.environment().now();
    ready_files_.refill(step, claims_);
    backoff_.note_listing(step.environment().now() - listed_at_);
    describer_.forget_accounts();
    in_round_ = true;
  }

  Next go_on(Step& step) {
    if (!ready_files_.empty()) return {left_in_turn_ > 0 ? When::continuing : When::next_turn};
    if (const auto wait = ready_files_.end_round(step)) return {When::continuing, *wait};

    in_round_ = false;
    left_in_turn_ = 0;
    const Duration since_listing = std::max(step.environment().now() - listed_at_, Duration::zero());
    return {When::drained, std::max(backoff_.next_delay(), polling_interval_ - since_listing)};
  }

  ReadyFileQueue ready_files_;
  std::string transit_uri_ = directory_uri(ready_files_.selection().directory);
  std::size_t batch_size_;
  Duration polling_interval_;
  Relationship success_;

  FileClaims claims_;
  Stage stage_ = Stage::starting;
  std::vector<Pick> batch_;
  std::size_t left_in_turn_ = 0;

  bool in_round_ = false;
  TimePoint listed_at_;
  PollingBackoff backoff_;
  FileDescriber describer_ = new_describer();
};

}  // namespace

Spec get_file_spec() {
  using enum PropertyType;
  return {
      .type = "GetFile",
      .summary = "Takes files from a directory, oldest first, and removes each once its flowfile is safely stored.",
      .details =
          "A file is taken when no process has it open for writing or, where that cannot be seen, when it has not "
          "changed for the `Quiet Period`. A program that writes a file in several goes must use a name that `File "
          "Filter` leaves out, such as one with a leading dot, and rename the file when it is done.\n\n"
          "While it is being taken, a file is named `.sluice-get-` and a uuid. After a crash, the next start with the "
          "same data directory and processor name finishes the work or gives the file its name back. Where writers "
          "cannot be seen, it keeps that name until it has not changed for 15 quiet periods; if it changes before, "
          "that is reported and it is taken again, whole.\n\n"
          "Of a symbolic link to a file, the target is copied and the link removed. Links that lead out of the input "
          "directory, pipes, devices and Sluice's own data directories are passed over, with one warning each. A file "
          "that cannot be read or removed, and a share that is no longer mounted, show in `status` and `/health`.",
      .properties = selection_properties({
          {.name = "Batch Size",
           .summary = "The most files to take at one turn. Without a schedule, small files of several turns are "
                      "committed together.",
           .type = integer,
           .default_value = "10",
           .minimum = 1},
          {"Keep Source File", "Leaves each file in place, so that every listing takes it again.", boolean, "false"},
          {"Polling Interval", "The least time between listings. An idle directory is listed twice a second at most.",
           duration, "0 sec"},
      }),
      .relationships = {{"success", "A flowfile for each file."}},
      .writes = new_describer().attributes(),
      .example = R"({"Input Directory": "in", "File Filter": ".*\\.csv"})",
      .create = construct<GetFile>,
  };
}

}  // namespace sluice::files_module
