#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <vector>

#include <fmt/format.h>
#include <sys/wait.h>

#include <sluice/flows/modules/script/host/crash_report.hpp>
#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

/// The innermost few frames of users' code, or failing that of libraries.
class Frames {
 public:
  void add(std::string frame, bool is_library) {
    std::vector<std::string>& frames = is_library ? libraries_ : users_;
    if (frames.size() < 3) frames.push_back(std::move(frame));
  }

  std::string text() const {
    const std::vector<std::string>& frames = users_.empty() ? libraries_ : users_;
    return frames.empty() ? "" : printable(fmt::format(", at {}", fmt::join(frames, ", called from ")));
  }

 private:
  std::vector<std::string> users_;
  std::vector<std::string> libraries_;
};

/// Reads lines such as `  File "script.py", line 4 in transform`.
std::string python_place(std::string_view output) {
  constexpr std::string_view before_file = "  File \"";
  constexpr std::string_view before_number = "\", line ";
  std::size_t start = output.rfind("Current thread 0x");
  if (start == std::string_view::npos) start = output.rfind("(most recent call first):");
  if (start == std::string_view::npos) return {};
  std::istringstream lines{std::string(output.substr(start))};
  const std::string own_files = worker_files(WorkerKind::python);
  Frames frames;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    const std::size_t file_end = line.rfind(before_number);
    if (!line.starts_with(before_file) || file_end == std::string::npos || file_end < before_file.size()) continue;
    const std::string file = line.substr(before_file.size(), file_end - before_file.size());
    const std::string rest = line.substr(file_end + before_number.size());
    if (file.starts_with(own_files)) continue;
    frames.add(fmt::format("line {} of {}", rest.substr(0, rest.find(' ')), file),
               file.find("/lib/python") != std::string::npos || file.starts_with("<frozen"));
  }
  return frames.text();
}

/// The script's line for a frame such as `NifiScript.run()Ljava/lang/Object;+23`, from the tables that the worker has
/// written. It is 0 if none has that method, or if those of several scripts disagree.
int script_line(const std::string& frame, const std::filesystem::path& line_tables) {
  const std::size_t plus = frame.rfind('+');
  const std::optional<std::int64_t> offset =
      plus == std::string::npos ? std::nullopt : parse_integer(std::string_view(frame).substr(plus + 1));
  if (!offset) return 0;
  std::ifstream tables(line_tables);
  std::set<int> found;
  for (std::string table; std::getline(tables, table);) {
    if (!table.starts_with(frame.substr(0, plus) + ' ')) continue;
    std::istringstream pairs(table.substr(plus));
    int line = 0;
    for (int start = 0, next = 0; pairs >> start >> next && start <= *offset;) line = next;
    found.insert(line);
  }
  return found.size() == 1 ? *found.begin() : 0;
}

/// Reads lines such as `j  Script1.run()Ljava/lang/Object;+23`, and `J 912 c1 Script1.run()...` for compiled code.
std::string java_place(const std::filesystem::path& directory) {
  constexpr auto libraries =
      std::to_array<std::string_view>({"java.", "javax.", "jdk.", "sun.", "groovy.", "org.codehaus.groovy.",
                                       "org.python.core.", "org.openjdk.", "sluice."});
  std::ifstream lines(directory / crash_log_name);
  std::string line;
  while (std::getline(lines, line) && !line.starts_with("Native frames:")) {
  }
  Frames frames;
  while (std::getline(lines, line) && !line.empty()) {
    if (line.starts_with("Java frames:")) frames = {};  // The same again, but complete.
    if (!line.starts_with("j ") && !line.starts_with("J ")) continue;
    if (const int number =
            line[0] == 'j' ? script_line(std::string(trim(line.substr(1))), directory / line_tables_name) : 0) {
      frames.add(fmt::format("line {} of the script", number), false);
      continue;
    }
    line.resize(std::min(line.size(), line.find('(')));
    const std::string method = line.substr(line.rfind(' ') + 1);
    frames.add(method, std::ranges::any_of(libraries, [&](std::string_view name) { return method.starts_with(name); }));
  }
  return frames.text();
}

}  // namespace

std::string describe_exit(int status) {
  if (status < 0) return "ended";
  if (WIFEXITED(status)) return fmt::format("exited with code {}", WEXITSTATUS(status));
  const char* name = sigdescr_np(WTERMSIG(status));
  return fmt::format("was ended by signal {} ({}){}", WTERMSIG(status), name != nullptr ? name : "unknown",
                     WTERMSIG(status) == SIGKILL ? ", perhaps because the machine ran out of memory" : "");
}

std::string place_of_crash(WorkerKind kind, std::string_view output, const std::filesystem::path& directory) {
  return kind == WorkerKind::python ? python_place(output) : java_place(directory);
}

std::string last_output(std::string_view output) {
  constexpr std::size_t most_bytes = 600;
  output = trim(output);
  // Only whole lines are shown, since the rest of a secret that was cut in two would not be masked.
  if (output.size() > most_bytes) {
    output = trim(output.substr(std::min(output.size(), output.find('\n', output.size() - most_bytes))));
  }
  return output.empty() ? "" : "; its last output was: " + std::string(output);
}

}  // namespace sluice::script_module
