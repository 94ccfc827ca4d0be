#pragma once

#include <string>
#include <string_view>

namespace sluice::coordination {

/// Compresses what goes into znodes.
std::string packed(std::string_view bytes);

/// Throws Error if they are not from packed().
std::string unpacked(std::string_view bytes);

}  // namespace sluice::coordination
