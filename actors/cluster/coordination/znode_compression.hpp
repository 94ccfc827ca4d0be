#pragma once

#include <string>
#include <string_view>

namespace sluice::coordination {

/// Compresses what goes into znodes.
std::string compress_znode(std::string_view bytes);

/// Throws Error if they are not from packed().
std::string decompress_znode(std::string_view bytes);

}  // namespace sluice::coordination
