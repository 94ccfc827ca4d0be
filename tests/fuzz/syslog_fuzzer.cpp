// The input is tried with both parsers of syslog messages, and as a file for both readers.

#include <cstdlib>

#include <sluice/flows/modules/sockets/syslog/parser.hpp>

#include "tests/fuzz/fuzz_target.hpp"
#include "tests/fuzz/record_services.hpp"

namespace sluice::sockets_module {

Spec syslog_reader_spec();
Spec syslog_5424_reader_spec();

}  // namespace sluice::sockets_module

namespace sluice::fuzzing {
namespace {

using namespace sockets_module;

void require_part_of(std::string_view input, std::string_view part) {
  if (!part.empty() && (part.begin() < input.begin() || part.end() > input.end())) std::abort();
}

void check(std::string_view input, const SyslogMessage& message) {
  for (const std::string_view part : {message.priority, message.version, message.timestamp, message.hostname}) {
    require_part_of(input, part);
    if (has_line_break(part)) std::abort();
  }
  require_part_of(input, message.body);
  const auto number = [](std::string_view digits) { return std::stoi(std::string(digits)); };
  if (number(message.facility()) * 8 + number(message.severity()) != number(message.priority)) std::abort();
}

std::shared_ptr<records::RecordReader> make_reader(Spec spec) {
  Setup setup(std::make_shared<Spec>(std::move(spec)), {{"Raw message", "true"}}, {});
  return std::dynamic_pointer_cast<records::RecordReader>(setup.create_service());
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const char* text : {"<34>Feb  9 13:05:09 gate su: denied\r\n\n<13>Mar 11 01:02:03 cron[12]: ran\r",
                           "<165>1 2024-02-29T13:05:09.123456-07:00 2001:db8::1 app 77 ID4 [a@1 b=\"\\\"\\]\" "
                           "b=\"é\"][c][a@1 d=\"\"] body",
                           "\xEF\xBB\xBF<14>1 - - - - - -\n<0>1 2024-02-29T13:05:09Z - - - - - \xEF\xBB\xBFtext\n"}) {
    all.push_back(with_choice(0, text));
    all.push_back(with_choice(1, text));
  }
  return all;
}

void run(std::string_view input) {
  static const std::array readers{make_reader(syslog_reader_spec()), make_reader(syslog_5424_reader_spec())};
  static const auto writer = make_service<records::RecordWriter>("JsonRecordSetWriter");
  const records::RecordReader& reader = *readers.at(take_choice(input, readers.size()));

  if (SyslogMessage message; !parse_syslog(input, message)) check(input, message);
  std::vector<StructuredItem> items;
  if (Rfc5424Message message; !parse_rfc5424(input, message, items)) {
    check(input, message);
    std::string buffer;
    for (const StructuredItem& item : items) {
      require_part_of(input, item.value);
      if (unescape_parameter(item.value, buffer).size() > item.value.size()) std::abort();
    }
  }
  if (!is_valid_utf8(convert(*open_prepared(reader, input), *writer))) std::abort();
}

}  // namespace sluice::fuzzing
