#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>

#include <sluice/flows/modules/sql/client/errors.hpp>
#include <sluice/flows/modules/sql/postgresql/server_errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

constexpr std::size_t max_message_bytes = 1000;

std::string_view field(const PGresult& result, int code) {
  const char* const text = PQresultErrorField(&result, code);
  return text != nullptr ? text : "";
}

bool is_among(std::string_view state, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return state.starts_with(prefix); });
}

struct NumberInText {
  std::uint64_t value = 0;
  std::size_t start = 0;
  std::size_t size = 0;
};

std::optional<NumberInText> number_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  NumberInText number{.start = found + label.size()};
  const char* const first = text.data() + number.start;
  number.size = static_cast<std::size_t>(std::from_chars(first, text.data() + text.size(), number.value).ptr - first);
  return number.size > 0 ? std::optional(number) : std::nullopt;
}

std::string message_of(const PGresult& result, const ErrorPlaces& places, bool shows_detail) {
  std::string message = one_line(field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (!shows_detail) return message;

  std::string column(field(result, PG_DIAG_COLUMN_NAME));
  std::string context(field(result, PG_DIAG_CONTEXT));
  if (context.starts_with("COPY ")) {
    if (const auto line = number_after(context, ", line ")) {
      context.replace(line->start, line->size, std::to_string(line->value + places.rows_before));
    }
  } else if (const auto parameter = number_after(context, "unnamed portal parameter $")) {
    if (parameter->value - 1 < places.parameter_names.size()) column = places.parameter_names[parameter->value - 1];
    if (!column.empty()) context.clear();
  }
  const auto add = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) message += fmt::format("{} {}: {}", message.ends_with('.') ? "" : ".", label, one_line(text));
  };
  add("Detail", field(result, PG_DIAG_MESSAGE_DETAIL));
  add("Hint", field(result, PG_DIAG_MESSAGE_HINT));
  add("Column", column);
  add("Where", context);
  return message;
}

/// These share their states with faults of statements: 42501 or 58P01 for a data file that cannot be opened, and 54000
/// for a server that takes no writes until it is vacuumed. The source file tells them apart in any language.
bool is_fault_of_storage(std::string_view state, std::string_view source_file) {
  return source_file == "md.c" || (state == "54000" && (source_file == "varsup.c" || source_file == "multixact.c"));
}

}  // namespace

Blame blame_for_state(std::string_view state) {
  // A stray `$1`, a deferred constraint, a query beyond temp_file_limit, and a missing file that the statement names.
  if (is_among(state, {"08P01", "40002", "53400", "58P01"})) return Blame::statement;
  if (is_among(state, {"08", "57P0", "25P03"})) return Blame::connection;
  if (state == "57014") return Blame::timeout;
  // XX001 and XX002 are a corrupt table and index. Extensions give XX000 for bad values too.
  return is_among(state, {"40", "53", "55P03", "58", "25006", "XX001", "XX002"}) ? Blame::transient : Blame::statement;
}

ServerError::ServerError(const PGresult& result, const ErrorPlaces& places, bool shows_detail) {
  const std::string_view state = field(result, PG_DIAG_SQLSTATE);
  std::string_view severity = field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
  if (severity.empty()) severity = field(result, PG_DIAG_SEVERITY);
  // libpq's own errors have no state.
  const std::string message =
      state.empty() ? one_line(PQresultErrorMessage(&result)) : message_of(result, places, shows_detail);

  // The classes 28 and 3D are fatal where they concern this connection. Otherwise they come from a statement such as
  // DROP DATABASE.
  const Blame blame = blame_for_state(state);
  if (state.empty() || severity == "FATAL" || severity == "PANIC" || blame == Blame::connection) {
    exception = std::make_exception_ptr(ConnectionFailure("the connection to PostgreSQL has failed: {}", message));
    ends_connection = true;
  } else if (blame == Blame::timeout) {
    exception = std::make_exception_ptr(StatementTimeout(message));
  } else if (blame == Blame::transient || is_fault_of_storage(state, field(result, PG_DIAG_SOURCE_FILE))) {
    exception = std::make_exception_ptr(TransientFailure(message));
    ends_connection = state == "25006";  // after a failover, a new connection may find the new primary
  } else {
    exception = std::make_exception_ptr(Refusal(message, std::string(state)));
  }
}

void refuse_copy() {
  throw Refusal("COPY FROM STDIN and COPY TO STDOUT cannot be run here; use PutDatabaseRecord or a SELECT", "0A000");
}

std::string one_line(std::string_view message) {
  message = trim(message);
  std::string line;
  for (const char c : message.substr(0, max_message_bytes)) {
    if (c != '\t' || !line.ends_with(' ')) line += c == '\n' ? ' ' : c;
  }
  if (message.size() > max_message_bytes) line += "...";
  return decode_text(line, "UTF-8");
}

}  // namespace sluice::sql_module::postgresql
