#include <algorithm>

#include <sluice/flows/modules/files/directory_uri.hpp>
#include <sluice/flows/modules/files/listing/directory_source.hpp>
#include <sluice/flows/modules/files/listing/polling_backoff.hpp>
#include <sluice/flows/modules/files/listing/ready_file_queue.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {
namespace {

using When = Source::Next::When;

constexpr auto strategy = "Listing Strategy";
constexpr auto record_writer = "Record Writer";
constexpr auto precision = "Target System Timestamp Precision";
constexpr auto time_window = "Entity Tracking Time Window";
constexpr auto first_target = "Entity Tracking Initial Listing Target";
constexpr auto operation_time = "Max Disk Operation Time";
constexpr auto listing_time = "Max Directory Listing Time";

constexpr std::string_view file_prefix = "f";
constexpr std::string_view has_listed_key = "listed";

FileDescriber new_describer() { return FileDescriber("./"); }

FileSelection timed_selection(Setup& setup) {
  FileSelection selection = selection_of(setup, false);
  selection.slow_operation = setup.duration(operation_time);
  return selection;
}

class ListFile final : public Source {
 public:
  explicit ListFile(Setup& setup)
      : ready_files_(setup, timed_selection(setup)),
        remembers_(setup.text(strategy) != "none"),
        is_local_(setup.text("Input Directory Location") == "Local"),
        describes_(setup.boolean("Include File Attributes")),
        logs_times_(setup.boolean("Track Performance")),
        slow_listing_(setup.duration(listing_time)),
        success_(setup.relationship("success")) {
    if (setup.text(strategy) == "entities" && setup.text(first_target) == "window") {
      first_window_ = setup.duration(time_window);
    }
    if (setup.has(record_writer)) setup.refuse(record_writer, "a listing as records is not supported; leave it out");
    if (setup.text(precision) != "auto-detect") setup.warn(precision, "it is not needed, as each file is remembered");
    for (const auto* name :
         {"Entity Tracking State Cache", "Entity Tracking Node Identifier", "Maximum Number of Files to Track"}) {
      if (setup.given(name)) setup.warn(name, "it has no effect, as the data directory remembers every file");
    }
  }

  void check(Environment& environment) const override {
    check_input_directory(ready_files_.selection().directory, environment);
  }

  Next poll(Step& step) override {
    if (!std::exchange(in_round_, true)) begin_round(step);
    while (step.room() > 0) {
      const std::optional<FileClaim> ready = ready_files_.next(step);
      if (!ready) break;
      send(step, *ready);
    }
    if (!ready_files_.empty()) return {When::continuing};
    if (const auto wait = ready_files_.end_round(step)) return {When::continuing, *wait};
    in_round_ = false;
    return {When::drained, backoff_.next_delay()};
  }

 private:
  static std::string key_of(const ListedFile& file) { return Encoder(file_prefix).uuid(digest(file.path())).take(); }

  void remember(Table& state, const ListedFile& file) {
    Encoder stored;
    stored.text(file.path()).number(file.size).time(file.modified).number(file.inode).time(file.created);
    state.put(key_of(file), {stored.number(ready_files_.guard().generation()).take()});
  }

  bool is_known(const Table& state, const std::string& key, const ListedFile& file) const {
    const std::optional<StoredValue> record = state.get(key);
    if (!record) return false;
    Decoder known(record->bytes);
    if (known.text() != file.path() || known.number() != file.size || known.time() != file.modified) return false;
    if (!trusts_inodes_) return true;
    if (known.number() != file.inode) return false;
    // A new file often gets the inode of one that was just removed. Not every kernel tells when a file was created.
    const TimePoint created = known.at_end() ? file.modified : known.time();
    return created == file.created || created == file.modified || file.created == file.modified;
  }

  void begin_round(Step& step) {
    const TimePoint start = step.environment().now();
    describer_.forget_accounts();
    std::size_t found = 0;
    ready_files_.refill(step, [&](std::deque<ListedFile>& files) {
      const Duration took = step.environment().now() - start;
      found = files.size();
      if (logs_times_) step.log(LogLevel::info, fmt::format("found {} files in {}", files.size(), to_text(took)));
      if (took > slow_listing_)
        ready_files_.problems().warn(step, fmt::format("listing takes longer than {}", listing_time));
      if (remembers_) keep_the_new(step, files);
    });
    backoff_.note_listing(step.environment().now() - start, found);
  }

  void keep_the_new(Step& step, std::deque<ListedFile>& files) {
    Table& state = step.state();
    trusts_inodes_ = is_local_ && has_lasting_inodes(ready_files_.selection().directory);
    const bool is_first = !state.get(has_listed_key);
    if (is_first) state.put(has_listed_key, {});
    const TimePoint oldest =
        is_first && first_window_ ? step.environment().time_of_day() - *first_window_ : TimePoint::min();

    const Uuid fingerprint = fingerprint_of(files);
    if (!is_first && fingerprint == known_listing_) return files.clear();

    std::vector<std::string> present;
    std::erase_if(files, [&](const ListedFile& file) {
      const std::string& key = present.emplace_back(key_of(file));
      if (file.modified < oldest) remember(state, file);
      return is_known(state, key, file);
    });
    std::ranges::sort(present);
    bool is_all_known = files.empty();
    for (auto key = state.first(file_prefix); key; key = state.next(file_prefix, *key)) {
      if (std::ranges::binary_search(present, *key)) continue;
      is_all_known = false;
      if (has_gone(step, *key)) state.erase(*key);
    }
    known_listing_ = is_all_known ? std::optional(fingerprint) : std::nullopt;
  }

  /// Of all that is_known() looks at.
  Uuid fingerprint_of(const std::deque<ListedFile>& files) const {
    constexpr std::size_t digested_at_once = 256;
    Uuid sum = digest(Encoder().flag(trusts_inodes_).take());
    for (std::size_t first = 0; first < files.size(); first += digested_at_once) {
      Encoder part;
      part.uuid(sum);
      for (std::size_t index = first; index < std::min(first + digested_at_once, files.size()); ++index) {
        const ListedFile& file = files[index];
        part.text(file.folder->path).text(file.name).number(file.size).time(file.modified);
        part.number(file.inode).time(file.created);
      }
      sum = digest(part.take());
    }
    return sum;
  }

  /// A listing also lacks the files that it could not get at, and those must not come again.
  bool has_gone(Step& step, const std::string& key) {
    const StoredValue record = step.state().get(key).value_or(StoredValue{});
    Decoder known(record.bytes);
    const std::string path(known.text());
    known.number();
    known.time();
    known.number();
    if (!known.at_end()) known.time();
    // The directory that the present one has replaced may yet be put back.
    const std::uint64_t generation = known.at_end() ? 0 : known.number();
    if (generation + 1 == ready_files_.guard().generation() || ready_files_.guard().is_unmounted(path)) return false;
    try {
      return !step.environment().files().status(path);
    } catch (const FileError&) {
      return false;
    }
  }

  void send(Step& step, const FileClaim& ready) {
    ListedFile file = ready.file;
    const FileStatus& status = ready.version;
    if (remembers_) {
      if (ready.writers_unseen && step.state().get(key_of(file))) {
        step.log(LogLevel::warn,
                 fmt::format("{} changed after it was listed, and is listed again", printable(file.path())));
      }
      file.size = status.size;
      file.modified = status.modified;
      file.inode = status.inode;
      file.created = status.created;
      remember(step.state(), file);
      backoff_.note_input();
    }
    FlowFile flowfile = step.create();
    describer_.name(flowfile, file);
    flowfile.set("file.size", std::to_string(status.size));
    flowfile.set("file.lastModifiedTime", os::file_time_text(status.modified));
    if (describes_) describer_.describe(flowfile, status);
    step.set_transit_uri(transit_uri_);
    step.send(flowfile, success_);
  }

  ReadyFileQueue ready_files_;
  std::string transit_uri_ = directory_uri(ready_files_.selection().directory);
  bool remembers_;
  bool is_local_;
  bool describes_;
  bool logs_times_;
  Duration slow_listing_;
  std::optional<Duration> first_window_;
  Relationship success_;

  FileDescriber describer_ = new_describer();
  PollingBackoff backoff_;
  std::optional<Uuid> known_listing_;  ///< the fingerprint of a listing that is just what the state holds
  bool trusts_inodes_ = false;
  bool in_round_ = false;
};

PropertySpec from_environment(std::string name, std::string summary, PropertyType type,
                              std::optional<std::string> default_value = std::nullopt) {
  return {std::move(name), std::move(summary), type, std::move(default_value), false, Expressions::environment};
}

PropertySpec one_of(std::string name, std::string summary, std::vector<Choice> choices) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::choice,
          .default_value = choices.front().value,
          .choices = std::move(choices)};
}

}  // namespace

Spec list_file_spec() {
  using enum PropertyType;
  return {
      .type = "ListFile",
      .summary = "Sends an empty flowfile for each new or changed file in a directory, for FetchFile to fill.",
      .details =
          "Each file is remembered by its path, size, modification time and inode, in the same commit as its "
          "flowfile. So it is listed once, whatever its date and through any crash, and again when it changes. "
          "A file that has gone is forgotten, but not when its share is unmounted: that is an outage. As with GetFile, "
          "a "
          "file is left while it is being written, and links that lead out of the directory are passed over.",
      .properties = selection_properties({
          one_of(strategy, "The first two both remember each file. With `none`, every listing sends all files.",
                 {{"timestamps", "Tracking Timestamps"}, {"entities", "Tracking Entities"}, {"none", "No Tracking"}}),
          one_of("Input Directory Location",
                 "With `Remote`, inodes do not count, as a server may change them. Nor do they on FUSE, CIFS or FAT.",
                 {{"Local"}, {"Remote"}}),
          {"Include File Attributes", "Whether to write the owners, permissions and all three times.", boolean, "true"},
          one_of(first_target, "With `entities` and `window`, the first listing passes over older files.",
                 {{"all", "All Available"}, {"window", "Tracking Time Window"}}),
          from_environment(time_window, "What counts as older there. Later listings miss no file.", duration,
                           "3 hours"),
          {"Track Performance", "Whether to log how long each listing takes.", boolean, "false"},
          from_environment(operation_time, "Warns of a file that takes longer to look at.", duration, "10 secs"),
          from_environment(listing_time, "Warns of a listing that takes longer.", duration, "3 mins"),
          {record_writer, "Not supported, and refused."},
          one_of(precision, "Not needed: no file is missed for the sake of its time.",
                 {{"auto-detect", "Auto Detect"}, {"millis", "Milliseconds"}, {"seconds"}, {"minutes"}}),
          {"Entity Tracking State Cache", "Not needed: the files are remembered in the data directory."},
          from_environment("Entity Tracking Node Identifier", "Not needed, for the same reason.", text),
          from_environment("Maximum Number of Files to Track", "Not needed: no timings are kept.", integer),
      }),
      .relationships = {{"success", "A flowfile for each file, oldest first."}},
      .writes = new_describer().attributes({{"file.size", "Its size in bytes."}}),
      .example = R"({"Input Directory": "in", "File Filter": ".*\\.csv"})",
      .create = construct<ListFile>,
      .nifi = {.old_keys = {{"et-initial-listing-target", "Entity Tracking Initial Listing Target"},
                            {"et-node-identifier", "Entity Tracking Node Identifier"},
                            {"et-state-cache", "Entity Tracking State Cache"},
                            {"et-time-window", "Entity Tracking Time Window"},
                            {"max-listing-time", "Max Directory Listing Time"},
                            {"max-operation-time", "Max Disk Operation Time"},
                            {"max-performance-metrics", "Maximum Number of Files to Track"}},
               .dropped_keys = {{"Entity Tracking Node Identifier", "*"},
                                {"Entity Tracking State Cache", "*"},
                                {"Maximum Number of Files to Track", "100000"}}},
  };
}

}  // namespace sluice::files_module
