#include <sluice/flows/modules/sockets/syslog/structured_data.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {

void add_keep_escapes_property(Spec& spec) {
  spec.properties.push_back(
      {.name = keep_escapes_property,
       .summary =
           R"(Whether a value in structured data keeps the backslash of `\"`, `\\` and `\]`, as it does in NiFi.)",
       .type = PropertyType::boolean,
       .default_value = "false"});
  spec.nifi.defaults.push_back({keep_escapes_property, "true"});
}

void append_parameter_name(const StructuredItem& parameter, std::string& out) {
  out.append(parameter.name);
  if (parameter.repeat > 0) out.append("[").append(DecimalText(std::uint64_t{parameter.repeat}).view()).append("]");
}

}  // namespace sluice::sockets_module
