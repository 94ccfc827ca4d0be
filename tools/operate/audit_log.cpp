#include <unistd.h>

#include <sluice/flows/os/file_metadata.hpp>
#include <sluice/flows/os/path_lock.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/operate/audit_log.hpp>

namespace sluice::operate {
namespace {

constexpr std::string_view log_file = "audit.jsonl";

/// The versions themselves are kept whole.
constexpr std::size_t max_text_bytes = kibibytes(256).bytes;

/// Holds the longest entry, with all its escapes.
constexpr std::uint64_t window_bytes = mebibytes(4).bytes;

Json or_null(const std::string& text) { return text.empty() ? Json() : command::shortened(text, max_text_bytes); }

}  // namespace

Principal Principal::local() { return {"local:" + os::user_name(geteuid())}; }

void AuditLog::add(const Principal& principal, const Entry& entry) const {
  directory_.create();
  const os::PathLock lock(directory_.path());
  lock.wait_for(os::PathLock::Kind::exclusive);
  FileSystem files;
  if (!files.status(directory_.path(log_file))) directory_.write(log_file, "");

  const std::unique_ptr<File> file = files.open(directory_.path(log_file), OpenMode::update);
  const std::uint64_t size = file->status().size;
  std::string last = "\n";
  if (size > 0) file->read(size - 1, last);
  const Json json = Json::object({{"time", utc_text(std::chrono::system_clock::now())},
                                  {"user", or_null(principal.user)},
                                  {"address", or_null(principal.address)},
                                  {"action", entry.action},
                                  {"subject", or_null(entry.subject)},
                                  {"version", entry.version},
                                  {"diff", or_null(entry.difference)}});
  // A crash may have cut the last line short.
  file->write(size, (last == "\n" ? "" : "\n") + to_text(json) + "\n");
  file->sync();
}

Json AuditLog::read(std::uint64_t below_id, std::size_t limit) const {
  Json entries = Json::array();
  std::uint64_t end = 0;
  if (FileSystem files; files.status(directory_.path(log_file))) {
    const std::unique_ptr<File> file = files.open(directory_.path(log_file), OpenMode::read);
    end = std::min(below_id, file->status().size);
    const std::uint64_t start = end - std::min(end, window_bytes);
    std::string window(end - start, '\0');
    file->read(start, window);
    while (window.size() > 1 && entries.items.size() < limit) {
      const std::size_t line = window.rfind('\n', window.size() - 2) + 1;
      if (line == 0 && start > 0) break;
      end = start + line;
      try {
        entries.items.emplace_back(parse_json(window.substr(line))).add("id", end);
      } catch (const JsonError&) {  // NOLINT(bugprone-empty-catch): what a crash cut short was never acknowledged
      }
      window.erase(line);
    }
  }
  return Json::object({{"entries", entries}, {"more", end > 1}});
}

}  // namespace sluice::operate
