#include <algorithm>
#include <cerrno>
#include <set>
#include <tuple>

#include <sluice/flows/modules/files/listing/file_listing.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>

namespace sluice::files_module {
namespace {

constexpr std::string_view data_directory_mark = "sluice.format";

class Walk {
 public:
  Walk(const FileSelection& selection, Step& step, RecurringProblems& problems)
      : selection_(selection), step_(step), files_(step.environment().files()), problems_(problems) {}

  Listing run() && {
    try {
      scan({selection_.directory, ""});
    } catch (const FileError& error) {
      throw_if_exhausted(error);
      throw Outage("{}; restore the input directory, and the flow will go on", printable(error.what()));
    }
    // Links come last, so that a directory with two paths is found by its own.
    scan_subdirectories();
    if (!linked_directories_.empty()) exclude_ancestors();
    while (!linked_directories_.empty()) {
      subdirectories_.push_back(std::move(linked_directories_.front()));
      linked_directories_.pop_front();
      scan_subdirectories();
    }

    // A link goes before its target, which has the same time, or else it would be left dangling.
    std::ranges::sort(listing_.files, [](const ListedFile& a, const ListedFile& b) {
      return std::tie(a.modified, b.is_link, a.name, a.folder->relative) <
             std::tie(b.modified, a.is_link, b.name, b.folder->relative);
    });
    return std::move(listing_);
  }

 private:
  bool first_visit(const FileStatus& directory) { return visited_.emplace(directory.device, directory.inode).second; }

  /// Otherwise a link such as `..` would have all that lies beside the input directory taken and removed.
  void exclude_ancestors() {
    tolerate([&] {
      for (std::string path = selection_.directory + "../";; path += "../") {
        const auto ancestor = files_.status(path);
        if (!ancestor || !first_visit(*ancestor)) break;
      }
    });
  }

  /// One bad file or directory must not hold up the others.
  template <class Action>
  void tolerate(Action action, bool may_hold_input = true) {
    try {
      action();
    } catch (const FileError& error) {
      throw_if_exhausted(error);
      if (error.code() == ENOENT) return;
      const std::string message = fmt::format("{}; it is passed over", error.what());
      may_hold_input&& error.code() != ELOOP ? problems_.report(step_, message) : problems_.warn(step_, message);
    } catch (const Error& error) {
      problems_.report(step_, fmt::format("a filter failed on a name, which is passed over: {}", error.what()));
    }
  }

  void scan_subdirectories() {
    for (; !subdirectories_.empty(); subdirectories_.pop_front()) {
      tolerate([&] {
        const bool is_needed = is_expected_to_hold_input(subdirectories_.front());
        tolerate([&] { scan(std::move(subdirectories_.front())); }, is_needed);
      });
    }
  }

  bool is_wanted(const Folder& folder) const {
    return !selection_.folders || (!folder.relative.empty() && selection_.folders->matches(folder.relative));
  }

  /// File systems and desktops make closed directories of their own, such as `lost+found` and `.Trash-1000`.
  bool is_expected_to_hold_input(const Folder& folder) const {
    const std::string_view name = std::string_view(folder.relative).substr(folder.relative.rfind('/') + 1);
    return selection_.wants_all_folders && name != "lost+found" &&
           !(selection_.ignore_hidden && name.starts_with('.')) && is_wanted(folder);
  }

  void scan(Folder place) {
    const auto folder = std::make_shared<const Folder>(std::move(place));
    const auto status = files_.status(folder->path);
    if (status && !first_visit(*status)) return;
    if (status && devices_.insert(status->device).second && !folder->relative.empty()) {
      listing_.other_devices.push_back(folder->path);
    }
    std::vector<DirectoryEntry> entries = files_.entries(folder->path);
    if (std::ranges::find(entries, data_directory_mark, &DirectoryEntry::name) != entries.end()) {
      problems_.warn(step_, fmt::format("{} holds {}, so it is a data directory, and is passed over", folder->path,
                                        data_directory_mark));
      return;
    }

    const bool wanted = is_wanted(*folder);
    const std::size_t before = listing_.files.size();
    for (DirectoryEntry& entry : entries) {
      if (step_.stop_token().stop_requested()) throw Stopped();
      tolerate([&] { consider(folder, std::move(entry), wanted); });
    }
    if (listing_.files.size() > before && selection_.to_remove && !files_.may_change(folder->path)) {
      listing_.files.resize(before);
      problems_.report(step_, fmt::format("cannot remove files from {}, so they are passed over; allow writing to it, "
                                          "or set Keep Source File",
                                          folder->path));
    }
  }

  void consider(const std::shared_ptr<const Folder>& folder, DirectoryEntry entry, bool folder_wanted) {
    if (is_reserved_name(entry.name)) {
      if (entry.name.starts_with(claimed_prefix)) listing_.claimed.push_back({folder, std::move(entry.name)});
      return;
    }
    if (entry.kind == FileKind::directory) return descend(subdirectories_, *folder, entry.name);

    const bool is_link = entry.kind == FileKind::link;
    const bool wanted = folder_wanted && !(selection_.ignore_hidden && entry.name.starts_with('.')) &&
                        selection_.names.matches(entry.name);
    if (!wanted && !(is_link && selection_.recurse)) return;

    const std::string path = folder->path + entry.name;
    const TimePoint start = step_.environment().now();
    const auto status = is_link ? files_.status(path) : files_.link_status(path);
    if (step_.environment().now() - start > selection_.slow_operation) {
      problems_.warn(step_, fmt::format("looking at {} takes more than {}", path, to_text(selection_.slow_operation)));
    }
    const bool is_directory = status && status->kind == FileKind::directory;
    if (is_directory ? !selection_.recurse : !wanted) return;
    if (is_link && status && !selection_.follows_links && !path_inside(files_, selection_.directory, path)) {
      return problems_.warn(step_, leads_outside(selection_.directory, path));
    }
    if (is_directory) return descend(linked_directories_, *folder, entry.name);
    if (!status) {
      if (is_link) problems_.warn(step_, fmt::format("{} is a link to nothing; it is passed over", path));
    } else if (status->kind != FileKind::regular) {
      problems_.warn(step_, fmt::format("{} is a pipe, socket or device; it is passed over", path));
    } else if (selection_.admits(*status, step_.environment().time_of_day())) {
      listing_.files.push_back(
          {folder, std::move(entry.name), status->modified, is_link, status->size, status->inode, status->created});
    }
  }

  void descend(std::deque<Folder>& queue, const Folder& parent, const std::string& name) const {
    if (!selection_.recurse) return;
    queue.push_back({parent.path + name + '/', parent.relative.empty() ? name : parent.relative + '/' + name});
  }

  const FileSelection& selection_;
  Step& step_;
  FileSystem& files_;
  RecurringProblems& problems_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> visited_;
  std::set<std::uint64_t> devices_;
  std::deque<Folder> subdirectories_;
  std::deque<Folder> linked_directories_;
  Listing listing_;
};

}  // namespace

bool FileSelection::admits(const FileStatus& status, TimePoint time_of_day) const {
  // With no minimum age, a file that a fast clock has dated in the future is not made to wait.
  const bool old_enough = min_age == Duration::zero() || status.modified <= time_of_day - min_age;
  const bool young_enough = max_age == Duration::max() || status.modified >= time_of_day - max_age;
  return status.kind == FileKind::regular && status.size >= min_bytes && status.size <= max_bytes && old_enough &&
         young_enough;
}

Listing list_files(const FileSelection& selection, Step& step, RecurringProblems& problems) {
  return Walk(selection, step, problems).run();
}

}  // namespace sluice::files_module
