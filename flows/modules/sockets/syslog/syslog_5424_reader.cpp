#include <algorithm>
#include <chrono>

#include <sluice/flows/modules/sockets/syslog/line_records.hpp>
#include <sluice/flows/modules/sockets/syslog/structured_data.hpp>
#include <sluice/flows/sdk/calendar.hpp>

namespace sluice::sockets_module {
namespace {

using records::Member;
using records::TypeKind;
using records::Value;

constexpr std::size_t app_name_field = shared_field_count;
constexpr std::size_t process_id_field = app_name_field + 1;
constexpr std::size_t message_id_field = app_name_field + 2;
constexpr std::size_t structured_data_field = app_name_field + 3;

std::vector<records::Field> own_fields() {
  const records::Type string{.kind = TypeKind::string};
  const records::Type parameters{
      .kind = TypeKind::map, .is_nullable = false, .items = {{.kind = TypeKind::string, .is_nullable = false}}};
  return {{"appName", string},
          {"procid", string},
          {"messageid", string},
          {"structuredData", {.kind = TypeKind::map, .items = {parameters}}}};
}

/// For a timestamp that parse_rfc5424() took, so that its digits are in place. Nothing if there is no such time.
std::optional<time::Instant> instant_of(std::string_view timestamp) {
  using namespace std::chrono;
  const auto two_digits = [&](std::size_t at) { return (timestamp[at] - '0') * 10 + (timestamp[at + 1] - '0'); };
  const year_month_day date{year(two_digits(0) * 100 + two_digits(2)), month(two_digits(5)), day(two_digits(8))};
  if (!date.ok() || two_digits(11) > 23 || two_digits(14) > 59 || two_digits(17) > 59) return std::nullopt;
  const sys_seconds local = sys_days(date) + hours(two_digits(11)) + minutes(two_digits(14)) + seconds(two_digits(17));

  std::string_view zone = timestamp.substr(timestamp.size() - (timestamp.ends_with('Z') ? 1 : 6));
  std::int32_t nanos = 0;
  for (std::size_t at = 20; at < 29; ++at)
    nanos = nanos * 10 + (at < timestamp.size() - zone.size() ? timestamp[at] - '0' : 0);
  const std::optional<std::int32_t> offset = zone == "Z" ? 0 : time::take_offset(zone);
  if (!offset) return std::nullopt;
  return time::Instant{local.time_since_epoch().count() - *offset, nanos};
}

class Rfc5424RecordParser final : public SyslogLineParser {
 public:
  Rfc5424RecordParser(Content content, const SyslogRecordFormat& format, bool keeps_escapes)
      : SyslogLineParser(std::move(content), format), keeps_escapes_(keeps_escapes) {}

 private:
  void parse(std::string_view line, std::span<Member> fields, records::Arena& arena) override {
    Rfc5424Message message;
    if (const auto error = parse_rfc5424(line, message, items_))
      fail("it is no syslog message of RFC 5424: " + error->text());
    set_shared_fields(message, fields);
    if (!message.timestamp.empty()) {
      const std::optional<time::Instant> instant = instant_of(message.timestamp);
      if (!instant) fail(fmt::format("there is no such time as {}", message.timestamp));
      fields[timestamp_field].value = Value::temporal(records::Kind::timestamp, *instant);
    }
    fields[app_name_field].value = string_or_null(message.app_name);
    fields[process_id_field].value = string_or_null(message.process_id);
    fields[message_id_field].value = string_or_null(message.message_id);
    if (!items_.empty()) fields[structured_data_field].value = elements(arena);
  }

  /// An element that is repeated gives one map, with the parameters of all.
  Value elements(records::Arena& arena) {
    const std::span<Member> members =
        arena.make<Member>(std::ranges::count(items_, false, &StructuredItem::is_parameter));
    std::size_t count = 0;
    for (const StructuredItem& item : items_) {
      if (item.is_parameter || Value::object(members.first(count)).find(item.element) != nullptr) continue;
      members[count++] = {item.element, parameters_of(item.element, arena)};
    }
    return Value::object(members.first(count));
  }

  Value parameters_of(std::string_view element, records::Arena& arena) {
    const auto belongs = [&](const StructuredItem& item) { return item.is_parameter && item.element == element; };
    const std::span<Member> members = arena.make<Member>(std::ranges::count_if(items_, belongs));
    auto member = members.begin();
    for (const StructuredItem& item : items_) {
      if (belongs(item)) *member++ = {name_of(item, arena), value_of(item, arena)};
    }
    return Value::object(members);
  }

  std::string_view name_of(const StructuredItem& parameter, records::Arena& arena) {
    if (parameter.repeat == 0) return parameter.name;
    buffer_.clear();
    append_parameter_name(parameter, buffer_);
    return arena.keep(buffer_);
  }

  Value value_of(const StructuredItem& parameter, records::Arena& arena) {
    const std::string_view value = keeps_escapes_ ? parameter.value : unescape_parameter(parameter.value, buffer_);
    return Value::string(value.size() == parameter.value.size() ? parameter.value : arena.keep(value));
  }

  bool keeps_escapes_;
  std::vector<StructuredItem> items_;
  std::string buffer_;
};

class Syslog5424Reader final : public records::RecordReader {
 public:
  explicit Syslog5424Reader(Setup& setup)
      : RecordReader(setup, records::Typing::typed),
        format_(setup, "default-5424-schema", TypeKind::timestamp, own_fields()),
        keeps_escapes_(setup.boolean(keep_escapes_property)) {}

 private:
  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile, const records::SchemaPtr&) const override {
    return std::make_unique<Rfc5424RecordParser>(flowfile.content(), format_, keeps_escapes_);
  }

  SyslogRecordFormat format_;
  bool keeps_escapes_;
};

}  // namespace

Spec syslog_5424_reader_spec() {
  Spec spec = SyslogRecordFormat::spec();
  spec.type = "Syslog5424Reader";
  spec.summary = "Reads each line as a syslog message of RFC 5424, and gives its parts as a record.";
  spec.details =
      "It takes the messages that ParseSyslog5424 does, and differs from NiFi in the same ways. A record has the "
      "strings `priority`, `severity`, `facility`, `version`, `hostname`, `body`, `appName`, `procid` and `messageid`, "
      "the timestamp `timestamp`, and `structuredData`, which has a map of parameters for each element. A `-` and a "
      "missing body are null. Blank lines and a byte order mark are skipped. A line that is no message, has bytes that "
      "the character set lacks, or is longer than 16 MB fails the flowfile, and the reason gives its number.\n\n"
      "The schema's timestamp is in milliseconds, as in NiFi. To write microseconds, give the writer a `Timestamp "
      "Format` with six digits of the second.";
  add_keep_escapes_property(spec);
  spec.create_service = construct_service<Syslog5424Reader>;
  return spec;
}

}  // namespace sluice::sockets_module
