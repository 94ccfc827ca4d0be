#pragma once

// Zstandard for the large values that a cluster stores in ZooKeeper: its flow, and the primary's state.

#include <string>
#include <string_view>

namespace sluice::coordination {

std::string compress_znode(std::string_view bytes);

/// Throws Error if the bytes are damaged.
std::string decompress_znode(std::string_view bytes);

}  // namespace sluice::coordination
