#pragma once

// The `syslog.*` attributes that the processors share.

#include <string_view>
#include <vector>

#include <sluice/flows/modules/sockets/syslog/parser.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

inline constexpr AttributeKey syslog_timestamp_key = "syslog.timestamp";
inline constexpr AttributeKey syslog_hostname_key = "syslog.hostname";
inline constexpr AttributeKey syslog_body_key = "syslog.body";

/// What set_syslog_attributes() writes.
std::vector<AttributeSpec> syslog_attribute_specs();

/// Sets `syslog.priority`, `syslog.severity`, `syslog.facility` and `syslog.version`.
void set_priority_and_version(const SyslogMessage& message, FlowFile& flowfile);

/// Sets those, and the timestamp, host name and body.
void set_syslog_attributes(const SyslogMessage& message, FlowFile& flowfile);

/// For a part that a message may lack. If it does, the flowfile must not keep the value of an earlier message.
void set_or_remove(FlowFile& flowfile, AttributeKey key, std::string_view value);

/// Why the flowfile is too large to be one message, or the empty text.
std::string message_size_problem(const FlowFile& flowfile);

}  // namespace sluice::sockets_module
