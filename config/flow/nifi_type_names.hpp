#pragma once

// The names of NiFi's types that Sluice lacks, to tell a missing type from a misspelled one.

#include <string_view>

namespace sluice::config {

/// Whether NiFi 1 or 2 has shipped a processor or service of that name, other than those that Sluice has built in.
bool is_nifi_type(std::string_view name);

}  // namespace sluice::config
