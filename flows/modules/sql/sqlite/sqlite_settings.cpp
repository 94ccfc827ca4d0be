#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <initializer_list>
#include <limits>
#include <span>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/sqlite/sqlite_settings.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/http.hpp>

namespace sluice::sql_module {
namespace {

using Words = std::initializer_list<std::string_view>;

/// In the order in which they are set: the first few have no effect once the file has a page.
// clang-format off
constexpr auto pragma_names = std::to_array<std::string_view>({
    "page_size", "encoding", "auto_vacuum", "legacy_file_format", "application_id", "cache_size", "case_sensitive_like",
    "default_cache_size", "defer_foreign_keys", "foreign_keys", "full_column_names", "fullfsync", "incremental_vacuum",
    "journal_mode", "journal_size_limit", "legacy_alter_table", "max_page_count", "mmap_size", "read_uncommitted",
    "recursive_triggers", "reverse_unordered_selects", "secure_delete", "short_column_names", "temp_store",
    "user_version", "wal_autocheckpoint"});

constexpr auto limit_names = std::to_array<std::pair<std::string_view, int>>({
    {"limit_attached", SQLITE_LIMIT_ATTACHED},
    {"limit_column", SQLITE_LIMIT_COLUMN},
    {"limit_compound_select", SQLITE_LIMIT_COMPOUND_SELECT},
    {"limit_expr_depth", SQLITE_LIMIT_EXPR_DEPTH},
    {"limit_function_arg", SQLITE_LIMIT_FUNCTION_ARG},
    {"limit_length", SQLITE_LIMIT_LENGTH},
    {"limit_like_pattern_length", SQLITE_LIMIT_LIKE_PATTERN_LENGTH},
    {"limit_sql_length", SQLITE_LIMIT_SQL_LENGTH},
    {"limit_trigger_depth", SQLITE_LIMIT_TRIGGER_DEPTH},
    {"limit_variable_number", SQLITE_LIMIT_VARIABLE_NUMBER},
    {"limit_vdbe_op", SQLITE_LIMIT_VDBE_OP},
    {"limit_worker_threads", SQLITE_LIMIT_WORKER_THREADS}});
// clang-format on

bool is_one_of(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return equals_ignoring_case(text, word); });
}

/// The parameters of a URL, each of which is to be taken once.
class ParameterReader {
 public:
  explicit ParameterReader(JdbcUrl url) : url_(std::move(url)) {}

  std::optional<std::string> take(std::string_view name) {
    const std::optional<std::string> value(url_.find(name));
    std::erase_if(url_.parameters, [&](const auto& parameter) { return equals_ignoring_case(parameter.first, name); });
    return value ? std::optional<std::string>(trim(*value)) : std::nullopt;
  }

  /// The one of `allowed` that it is, or the empty text if it is not set.
  std::string_view take_choice(std::string_view name, Words allowed, std::string_view advice = {}) {
    const std::optional<std::string> value = take(name);
    if (!value) return {};
    for (const std::string_view word : allowed) {
      if (equals_ignoring_case(*value, word)) return word;
    }
    throw Error("the parameter {} cannot be {}: {}", name, quote(*value),
                advice.empty() ? suggest(*value, allowed) : std::string(advice));
  }

  std::optional<int> take_number(std::string_view name) {
    const std::optional<std::string> value = take(name);
    if (!value) return std::nullopt;
    const std::optional<std::int64_t> number = parse_integer(*value);
    if (!number || !std::in_range<int>(*number)) throw Error("the parameter {} must be a whole number", name);
    return static_cast<int>(*number);
  }

  std::span<const std::pair<std::string, std::string>> rest() const { return url_.parameters; }

 private:
  JdbcUrl url_;
};

/// The path in `FILE`, `file:FILE` or `file://localhost/FILE`.
std::string path_of(std::string_view name) {
  if (name.starts_with(":resource:")) throw Error("a :resource: is on Java's class path; name the database's file");
  if (!name.starts_with("file:")) return std::string(name);
  name.remove_prefix(std::string_view("file:").size());
  if (name.starts_with("//")) {
    const std::string_view host = name.substr(2, name.find('/', 2) - 2);
    if (!is_one_of(host, {"", "localhost"})) throw Error("a file: URI cannot name another host; write file:/PATH");
    name.remove_prefix(2 + host.size());
  }
  return http::percent_decoded(name.substr(0, name.find('#')));
}

std::string uri_escaped(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) escaped += std::isalnum(c) != 0 ? std::string(1, c) : fmt::format("%{:02X}", c);
  return escaped;
}

void read_location(const JdbcUrl& url, ParameterReader& parameters, SqliteSettings& settings) {
  settings.path = path_of(url.database);
  if (settings.path.find('\0') != std::string::npos) throw Error("the name of the database's file has a NUL in it");
  const std::string_view mode = parameters.take_choice("mode", {"ro", "rw", "rwc", "memory"});
  const int flags = parameters.take_number("open_mode").value_or(SQLITE_OPEN_CREATE);
  const bool is_shared = parameters.take_choice("cache", {"shared", "private"}) == "shared";
  const bool is_immutable = is_one_of(parameters.take("immutable").value_or(""), {"1", "true", "yes", "on"});

  settings.open_flags = SQLITE_OPEN_READWRITE | (mode == "rw" ? 0 : flags & SQLITE_OPEN_CREATE);
  if (mode == "ro" || (flags & SQLITE_OPEN_READONLY) != 0) settings.open_flags = SQLITE_OPEN_READONLY;
  settings.open_flags |= SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

  if (mode == "memory" || settings.path.empty() || settings.path == ":memory:") {
    // Under the file system `memdb`, connections share a name that starts with a slash, and lock it as they do a file.
    static std::atomic<std::uint64_t> count = 0;
    const std::string name = is_shared ? "shared-" + settings.path : fmt::format("private-{}", ++count);
    settings.uri = fmt::format("file:/{}?vfs=memdb", uri_escaped(name));
    settings.path.clear();
  } else {
    settings.uri = fmt::format("file:{}{}", uri_escaped(settings.path), is_immutable ? "?immutable=1" : "");
  }
}

void read_pragmas(ParameterReader& parameters, SqliteSettings& settings, std::vector<std::string>& warnings) {
  for (const std::string_view name : pragma_names) {
    const std::optional<std::string> value = parameters.take(name);
    if (!value) continue;
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
    if (value->empty() || !std::ranges::all_of(*value, is_plain)) {
      throw Error("the parameter {} must be one word or number", name);
    }
    if (name == "journal_mode" && is_one_of(*value, {"off", "memory"})) {
      warnings.emplace_back("the parameter journal_mode is left out, since with that value a crash corrupts the file");
    } else {
      settings.pragmas.push_back(fmt::format("PRAGMA {} = '{}'", name, *value));
    }
  }
  if (const auto pages = parameters.take_number("limit_page_count")) {
    settings.pragmas.push_back(fmt::format("PRAGMA max_page_count = {}", *pages));
  }
  // With FULL, a power loss can bring back the deleted journal, which undoes the last commit.
  settings.pragmas.emplace_back("PRAGMA synchronous = EXTRA");
  if (!is_one_of(parameters.take("synchronous").value_or("full"), {"full", "extra", "2", "3"})) {
    warnings.emplace_back("the parameter synchronous is left out: every commit is synced, so that no row is lost");
  }
  if (parameters.take_choice("locking_mode", {"normal", "exclusive"}) == "exclusive") {
    warnings.emplace_back("the parameter locking_mode is left out, since one connection would lock out the others");
  }
}

void refuse_unsupported(ParameterReader& parameters) {
  constexpr std::string_view dates = "dates are written as ISO text, and read from that or from numbers; remove it";
  parameters.take_choice("date_class", {"text"}, dates);
  parameters.take_choice("date_string_format", {"yyyy-MM-dd HH:mm:ss.SSS", "yyyy-MM-dd HH:mm:ss"}, dates);
  for (const char* name : {"enable_load_extension", "count_changes", "empty_result_callback", "nolock"}) {
    parameters.take_choice(name, {"false", "0", "off"}, "that is not supported; remove it");
  }
  parameters.take_choice("vfs", {"unix"}, "only the standard file system is supported; remove it");
  parameters.take_choice("hexkey_mode", {"none"}, "encrypted databases are not supported");
  parameters.take_choice("temp_store_directory", {}, "set the environment variable TMPDIR instead");
}

}  // namespace

SqliteSettings::SqliteSettings(const JdbcUrl& url, std::vector<std::string>& warnings) {
  ParameterReader parameters(url);
  sets_journal_mode = url.find("journal_mode").has_value();
  read_location(url, parameters, *this);
  read_pragmas(parameters, *this, warnings);
  refuse_unsupported(parameters);
  for (const auto& [name, limit] : limit_names) {
    if (const auto value = parameters.take_number(name)) limits.emplace_back(limit, *value);
  }
  if (const auto millis = parameters.take_number("busy_timeout")) busy_timeout = std::chrono::milliseconds(*millis);
  begins_exclusive = parameters.take_choice("transaction_mode", {"deferred", "immediate", "exclusive"}) == "exclusive";
  if (parameters.take_choice("date_precision", {"seconds", "milliseconds"}) == "seconds") date_unit_millis = 1000;

  const Words without_effect = {
      "user", "password", "shared_cache", "fullsync", "jdbc.explicit_readonly", "jdbc.get_generated_keys"};
  for (const auto& parameter : parameters.rest()) {
    if (is_one_of(parameter.first, without_effect)) continue;
    warnings.push_back(fmt::format("SQLite has no parameter {}, so it is left out", quote(parameter.first)));
  }
}

}  // namespace sluice::sql_module
