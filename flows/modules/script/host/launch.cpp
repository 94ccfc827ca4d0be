#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>
#include <vector>

#include <dlfcn.h>
#include <unistd.h>

#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

namespace fs = std::filesystem;
using Variables = std::map<std::string, std::string>;

constexpr int least_java = 21;
/// Where new objects go. With much less, collections take more time, and with more, only the memory grows.
constexpr std::uint64_t young_heap_bytes = std::uint64_t{32} << 20U;
constexpr const char* worker_jar = "sluice-worker.jar";
constexpr const char* worker_script = "worker.py";

bool is_program(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown) && access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> find_on_path(const std::string& name, Variables& variables) {
  std::istringstream directories(variables.contains("PATH") ? variables["PATH"] : "/usr/local/bin:/usr/bin:/bin");
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (!directory.empty() && is_program(fs::path(directory) / name)) return fs::path(directory) / name;
  }
  return std::nullopt;
}

/// `text` is a program, a name on the PATH, or a directory that has bin/`name`.
std::optional<fs::path> find_program(const std::string& text, const char* name, Variables& variables) {
  if (is_program(fs::path(text) / "bin" / name)) return fs::absolute(fs::path(text) / "bin" / name);
  if (text.find('/') == std::string::npos) return find_on_path(text, variables);
  return is_program(text) ? std::optional(fs::absolute(text)) : std::nullopt;
}

/// From the file `release` of its installation. A wrapper script has none.
std::optional<int> java_version(const fs::path& program) {
  constexpr std::string_view key = "JAVA_VERSION=\"";
  std::error_code unknown;
  std::ifstream release(fs::canonical(program, unknown).parent_path().parent_path() / "release");
  for (std::string line; std::getline(release, line);) {
    if (!line.starts_with(key)) continue;
    line.erase(0, key.size());
    if (line.starts_with("1.")) line.erase(0, 2);
    int version = 0;
    if (std::from_chars(line.data(), line.data() + line.size(), version).ec == std::errc()) return version;
  }
  return std::nullopt;
}

std::vector<fs::path> installed_javas(Variables& variables) {
  std::vector<fs::path> programs;
  std::error_code unknown;
  for (const auto& home : fs::directory_iterator("/usr/lib/jvm", unknown)) programs.push_back(home.path() / "bin/java");
  std::ranges::sort(programs, std::greater(), [](const fs::path& java) { return std::pair(java_version(java), java); });
  if (const auto on_path = find_on_path("java", variables)) programs.insert(programs.begin(), *on_path);
  if (!variables["JAVA_HOME"].empty()) programs.insert(programs.begin(), fs::path(variables["JAVA_HOME"]) / "bin/java");
  std::erase_if(programs, [](const fs::path& java) { return !is_program(java); });
  return programs;
}

fs::path find_java(const std::string& setting, Variables variables) {
  std::vector<fs::path> programs;
  if (setting.empty()) {
    programs = installed_javas(variables);
  } else if (const auto program = find_program(setting, "java", variables)) {
    programs.push_back(*program);
  } else {
    throw Error("settings.workers.java is {}, which is neither a program nor a directory with bin/java",
                quote(setting));
  }
  for (const int assumed : {0, least_java}) {
    for (const fs::path& program : programs) {
      if (java_version(program).value_or(assumed) >= least_java) return program;
    }
  }
  throw Error(
      "Java {} or later is needed, {}; install one, and name it in JAVA_HOME or settings.workers.java", least_java,
      programs.empty() ? "and no Java was found"
                       : fmt::format("and {} is Java {}", programs[0].string(), java_version(programs[0]).value_or(0)));
}

fs::path find_python(const std::string& setting, Variables variables) {
  if (!setting.empty()) {
    if (const auto program = find_program(setting, "python3", variables)) return *program;
    throw Error("settings.workers.python is {}, which is neither a program nor a virtual environment with bin/python3",
                quote(setting));
  }
  if (const std::string environment = variables["VIRTUAL_ENV"]; !environment.empty()) {
    if (const auto program = find_program(environment, "python3", variables)) return *program;
    throw Error("VIRTUAL_ENV is {}, which has no bin/python3; unset it, or set settings.workers.python",
                quote(environment));
  }
  if (const auto program = find_on_path("python3", variables)) return *program;
  throw Error("Python 3 is needed, and python3 is not on the PATH; install it, or name it in settings.workers.python");
}

bool is_harmless(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"HOME",        "LANG",       "LANGUAGE",     "LD_LIBRARY_PATH", "LOGNAME",  "PATH",
       "PYTHONHOME",  "PYTHONPATH", "SSL_CERT_DIR", "SSL_CERT_FILE",   "TMPDIR",   "TZ",
       "TZDIR",       "USER",       "LC_ALL",       "LC_COLLATE",      "LC_CTYPE", "LC_MESSAGES",
       "LC_MONETARY", "LC_NUMERIC", "LC_TIME",      "PYENV_VERSION"});
  return std::ranges::count(names, name) > 0;
}

}  // namespace

const char* title_of(WorkerKind kind) { return kind == WorkerKind::jvm ? "the JVM worker" : "the Python worker"; }

fs::path worker_files(WorkerKind kind) {
  static const fs::path folder = [] {
    Dl_info module{};
    dladdr(reinterpret_cast<const void*>(&is_program), &module);
    std::error_code unknown;
    return fs::canonical(module.dli_fname, unknown).parent_path() / "script";
  }();
  return folder / (kind == WorkerKind::jvm ? "jvm" : "python");
}

std::string find_interpreter(WorkerKind kind, const WorkerSettings& settings) {
  const fs::path code = worker_files(kind) / (kind == WorkerKind::jvm ? worker_jar : worker_script);
  if (access(code.c_str(), R_OK) != 0) {
    throw Error("this Sluice lacks {}, since there is no {}; {}", title_of(kind), code.string(),
                kind == WorkerKind::jvm ? "build it again where Maven and a JDK 21 or later are installed"
                                        : "install Sluice again");
  }
  return kind == WorkerKind::jvm ? find_java(settings.java, os::own_variables())
                                 : find_python(settings.python, os::own_variables());
}

os::Program worker_command(WorkerKind kind, const WorkerSettings& settings, const fs::path& directory) {
  os::Program program{.arguments = {find_interpreter(kind, settings)}, .variables = settings.environment};
  for (const auto& variable : os::own_variables()) {
    if (is_harmless(variable.first)) program.variables.insert(variable);
  }
  const fs::path files = worker_files(kind);
  std::vector<std::string>& arguments = program.arguments;
  if (kind == WorkerKind::jvm) {
    if (access((files / "options").c_str(), R_OK) == 0) arguments.push_back("@" + (files / "options").string());
    // A JVM that is killed would leave its performance counters behind in /tmp.
    arguments.insert(arguments.end(),
                     {fmt::format("-Xmx{}k", settings.memory.bytes / 1024), "-XX:-UsePerfData",
                      "-XX:-CreateCoredumpOnCrash", "-XX:ErrorFile=" + (directory / crash_log_name).string()});
    arguments.push_back(fmt::format("-XX:NewSize={}k", std::min(settings.memory.bytes / 4, young_heap_bytes) / 1024));
    // The JVM refuses the cache together with these flags.
    const bool has_own_cache = std::ranges::any_of(settings.java_options, [](const std::string& option) {
      return option.starts_with("-Xshare") || option.starts_with("-XX:Shared") || option.starts_with("-XX:AOT");
    });
    const fs::path cache = files / fmt::format("classes-{}.aot", java_version(arguments[0]).value_or(0));
    if (!has_own_cache && access(cache.c_str(), R_OK) == 0) arguments.push_back("-XX:AOTCache=" + cache.string());
    arguments.insert(arguments.end(), settings.java_options.begin(), settings.java_options.end());
    // The jar's manifest lists the libraries, in the order that the cache was made with.
    arguments.insert(arguments.end(), {"-cp", files / worker_jar, "sluice.worker.Main"});
  } else {
    program.variables["SLUICE_WORKER_MEMORY"] = std::to_string(settings.memory.bytes);
    arguments.push_back(files / worker_script);
  }
  arguments.push_back(directory / socket_name);
  return program;
}

}  // namespace sluice::script_module
