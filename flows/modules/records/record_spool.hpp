#pragma once

// Keeps copies of records for later, in bounded memory.

#include <cstdint>
#include <string>

#include <sluice/flows/sdk/record_values.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice::records_module {

/// A record comes back exactly as it was added. Throws as SpillingList does. Not thread-safe.
class RecordSpool {
 public:
  /// Returns the record's position.
  std::uint64_t add(const records::Record& record);

  /// The result is valid until the next call of any method.
  const records::Record& at(std::uint64_t position);

 private:
  SpillingList list_;
  std::string packed_;
  records::Record record_;
};

}  // namespace sluice::records_module
