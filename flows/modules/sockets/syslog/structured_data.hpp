#pragma once

// How ParseSyslog5424 and Syslog5424Reader name the parameters of structured data, and what values they give them.

#include <string>
#include <string_view>

#include <sluice/flows/modules/sockets/syslog/parser.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sockets_module {

inline constexpr auto keep_escapes_property = "Keep Escapes";

/// Adds that property to the spec, with NiFi's behaviour as the value for an imported flow.
void add_keep_escapes_property(Spec& spec);

/// Appends the parameter's name. Of several with the same name, the last has that name and the others `name[1]`,
/// `name[2]` and so on, which no parameter can be called.
void append_parameter_name(const StructuredItem& parameter, std::string& out);

}  // namespace sluice::sockets_module
