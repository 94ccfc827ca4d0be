#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <initializer_list>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/client/url_parameters.hpp>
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
  for (const unsigned char c : text)
    escaped += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  return escaped;
}

void read_location(const JdbcUrl& url, UrlParameters& parameters, SqliteSettings& settings) {
  settings.path = path_of(url.database);
  if (settings.path.find('\0') != std::string::npos) throw Error("the name of the database's file has a NUL in it");
  constexpr int creating = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const std::optional<int> mode = parameters.take_choice<int>(
      "mode",
      {{"ro", SQLITE_OPEN_READONLY}, {"rw", SQLITE_OPEN_READWRITE}, {"rwc", creating}, {"memory", SQLITE_OPEN_MEMORY}});
  const auto flags = static_cast<int>(parameters.take_number("open_mode").value_or(creating));
  const bool is_shared = parameters.take_choice<bool>("cache", {{"shared", true}, {"private", false}}).value_or(false);
  const bool is_immutable = parameters.take_flag("immutable").value_or(false);

  settings.open_flags = SQLITE_OPEN_READWRITE | (mode == SQLITE_OPEN_READWRITE ? 0 : flags & SQLITE_OPEN_CREATE);
  if (mode == SQLITE_OPEN_READONLY || (flags & SQLITE_OPEN_READONLY) != 0) settings.open_flags = SQLITE_OPEN_READONLY;
  settings.open_flags |= SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

  if (mode == SQLITE_OPEN_MEMORY || settings.path.empty() || settings.path == ":memory:") {
    // Under the file system `memdb`, connections share a name that starts with a slash, and lock it as they do a file.
    static std::atomic<std::uint64_t> count = 0;
    const std::string name = is_shared ? "shared-" + settings.path : fmt::format("private-{}", ++count);
    settings.uri = fmt::format("file:/{}?vfs=memdb", uri_escaped(name));
    settings.path.clear();
  } else {
    settings.uri = fmt::format("file:{}{}", uri_escaped(settings.path), is_immutable ? "?immutable=1" : "");
  }
}

void read_pragmas(UrlParameters& parameters, SqliteSettings& settings, std::vector<std::string>& warnings) {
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
  if (!is_one_of(parameters.take("locking_mode").value_or("normal"), {"normal"})) {
    warnings.emplace_back("the parameter locking_mode is left out, since one connection would lock out the others");
  }
}

void refuse_unsupported(UrlParameters& parameters) {
  const auto allow_only = [&](std::string_view name, Words values, std::string_view advice) {
    if (const auto value = parameters.take(name); value && !is_one_of(*value, values)) {
      throw Error("the URL's parameter {} is not supported with that value: {}", name, advice);
    }
  };
  constexpr std::string_view dates = "dates are written as ISO text, and read from that or from numbers; remove it";
  allow_only("date_class", {"text"}, dates);
  allow_only("date_string_format", {"yyyy-MM-dd HH:mm:ss.SSS", "yyyy-MM-dd HH:mm:ss"}, dates);
  allow_only("vfs", {"unix"}, "remove it");
  allow_only("hexkey_mode", {"none"}, "an encrypted database cannot be opened");
  parameters.refuse("enable_load_extension count_changes empty_result_callback nolock", "remove it");
  parameters.refuse("temp_store_directory", "set the environment variable TMPDIR instead");
}

}  // namespace

SqliteSettings::SqliteSettings(const JdbcUrl& url, std::vector<std::string>& warnings) {
  UrlParameters parameters(url.parameters);
  sets_journal_mode = url.find("journal_mode").has_value();
  read_location(url, parameters, *this);
  read_pragmas(parameters, *this, warnings);
  refuse_unsupported(parameters);
  for (const auto& [name, limit] : limit_names) {
    if (const auto value = parameters.take_number(name)) limits.emplace_back(limit, static_cast<int>(*value));
  }
  if (const auto millis = parameters.take_number("busy_timeout")) busy_timeout = std::chrono::milliseconds(*millis);
  begins_exclusive =
      parameters.take_choice<bool>("transaction_mode", {{"deferred", false}, {"immediate", false}, {"exclusive", true}})
          .value_or(false);
  date_unit_millis =
      parameters.take_choice<int>("date_precision", {{"seconds", 1000}, {"milliseconds", 1}}).value_or(1);
  // These change no result.
  parameters.take("user password shared_cache fullsync jdbc.explicit_readonly jdbc.get_generated_keys");
  parameters.warn_of_rest(warnings);
}

}  // namespace sluice::sql_module
