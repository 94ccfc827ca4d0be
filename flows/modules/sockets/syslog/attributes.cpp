#include <sluice/flows/modules/sockets/syslog/attributes.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr AttributeKey priority_key = "syslog.priority";
constexpr AttributeKey severity_key = "syslog.severity";
constexpr AttributeKey facility_key = "syslog.facility";
constexpr AttributeKey version_key = "syslog.version";

}  // namespace

std::vector<AttributeSpec> syslog_attribute_specs() {
  return {{"syslog.priority", "The number between `<` and `>`."},
          {"syslog.severity", "The priority modulo 8: from 0 for an emergency to 7 for debugging."},
          {"syslog.facility", "The priority divided by 8."},
          {"syslog.version", "The version, if the message has one."},
          {"syslog.timestamp", "The timestamp as the message spells it, if it has one."},
          {"syslog.hostname", "The host that the message names, if any."},
          {"syslog.body", "All that follows the header."}};
}

void set_priority_and_version(const SyslogMessage& message, FlowFile& flowfile) {
  flowfile.set(priority_key, message.priority);
  flowfile.set(severity_key, message.severity());
  flowfile.set(facility_key, message.facility());
  set_or_remove(flowfile, version_key, message.version);
}

void set_syslog_attributes(const SyslogMessage& message, FlowFile& flowfile) {
  set_priority_and_version(message, flowfile);
  set_or_remove(flowfile, syslog_timestamp_key, message.timestamp);
  set_or_remove(flowfile, syslog_hostname_key, message.hostname);
  flowfile.set(syslog_body_key, message.body);
}

void set_or_remove(FlowFile& flowfile, AttributeKey key, std::string_view value) {
  if (!value.empty()) {
    flowfile.set(key, value);
  } else if (flowfile.get(key)) {
    flowfile.remove(key);
  }
}

std::string message_size_problem(const FlowFile& flowfile) {
  if (flowfile.size() <= max_syslog_message_size.bytes) return {};
  return fmt::format(
      "it is larger than {}, the most for one syslog message: split it into lines, or use a record reader",
      to_text(max_syslog_message_size));
}

}  // namespace sluice::sockets_module
