#pragma once

// Where the engine stores what it keeps for a sink. Each is a processor's state, under a type that no processor has.

#include <string>
#include <string_view>

#include <sluice/storage/store/schema.hpp>

namespace sluice::store {

/// See Sink::changed_checkpoint().
inline std::string checkpoint_key(std::string_view processor) { return state_prefix(processor, "remembered"); }

/// The receipts of a BatchSink. One of another type could not read them.
inline std::string receipts_prefix(std::string_view processor, std::string_view type) {
  return state_prefix(processor, "receipts of " + std::string(type));
}

/// The bins in which a BatchSink's groups wait. Commands find them without knowing the processor's type.
inline std::string groups_prefix(std::string_view processor) { return state_prefix(processor, "groups of a sink"); }

}  // namespace sluice::store
