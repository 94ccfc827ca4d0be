#include <sluice/flows/modules/sockets/syslog/line_records.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

using records::TypeKind;
using records::Value;

constexpr auto raw_message = "Raw message";

}  // namespace

SyslogRecordFormat::SyslogRecordFormat(Setup& setup, std::string schema_name, TypeKind timestamp_kind,
                                       const std::vector<records::Field>& own_fields)
    : charset(read_charset(setup)), has_raw_field(setup.boolean(raw_message)) {
  std::vector<records::Field> fields;
  for (const char* name : {"priority", "severity", "facility", "version", "timestamp", "hostname", "body"})
    fields.push_back({name, {.kind = TypeKind::string}});
  fields[timestamp_field].type.kind = timestamp_kind;
  fields.insert(fields.end(), own_fields.begin(), own_fields.end());
  if (has_raw_field) fields.push_back({"_raw", {.kind = TypeKind::string}});
  schema = std::make_shared<records::Schema>(std::move(fields),
                                             records::Schema::Label{.registered_name = std::move(schema_name)});
}

Spec SyslogRecordFormat::spec() {
  return {.properties = {character_set_spec(),
                         {.name = raw_message,
                          .summary = "Whether each record has its whole line too, in the field `_raw`.",
                          .type = PropertyType::boolean,
                          .default_value = "false"}},
          .example = R"({"Raw message": true})",
          .provides = records::RecordReader::kind,
          .nifi = {.old_keys = {{"syslog-5424-reader-raw-message", raw_message}},
                   .new_keys = {{"Raw Message", raw_message}}}};
}

SyslogLineParser::SyslogLineParser(Content content, const SyslogRecordFormat& format)
    : format_(format), lines_(std::move(content), format.charset, max_syslog_message_size) {}

void SyslogLineParser::fail(std::string_view problem) const { throw Error("line {}: {}", line(), problem); }

bool SyslogLineParser::next(records::Record& record) {
  while (const std::optional<std::string_view> read = lines_.next()) {
    const std::string_view line = *read;
    if (line.find_first_not_of(" \t\f\v") == std::string_view::npos) continue;
    lines_.text().check(line, lines_.number());
    const std::vector<records::Field>& names = format_.schema->fields();
    const std::span<records::Member> fields = record.arena.make<records::Member>(names.size());
    for (std::size_t index = 0; index < names.size(); ++index) fields[index].name = names[index].name;
    parse(line, fields, record.arena);
    if (format_.has_raw_field) fields.back().value = Value::string(line);
    record.fields = Value::object(fields);
    return true;
  }
  return false;
}

Value SyslogLineParser::string_or_null(std::string_view text) { return text.empty() ? Value() : Value::string(text); }

void SyslogLineParser::set_shared_fields(const SyslogMessage& message, std::span<records::Member> fields) {
  fields[priority_field].value = Value::string(message.priority);
  fields[severity_field].value = Value::string(message.severity());
  fields[facility_field].value = Value::string(message.facility());
  fields[version_field].value = string_or_null(message.version);
  fields[timestamp_field].value = string_or_null(message.timestamp);
  fields[hostname_field].value = string_or_null(message.hostname);
  fields[body_field].value = string_or_null(message.body);
}

}  // namespace sluice::sockets_module
