#pragma once

// A file's times, permissions and owners as text, in the forms that GetFile writes and PutFile reads.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/units.hpp>

namespace sluice::os {

/// `2024-03-01T14:30:00+0100`, in the local zone.
std::string file_time_text(TimePoint time);
std::optional<TimePoint> parse_file_time(const std::string& text);

/// `rw-r--r--`. The parser also takes three octal digits.
std::string permissions_text(std::uint32_t permissions);
std::optional<std::uint32_t> parse_permissions(std::string_view text);

/// An account without a name goes by its number. These may ask a directory server, and so may be slow.
std::string user_name(std::uint32_t user);
std::string group_name(std::uint32_t group);
std::optional<std::uint32_t> find_user(const std::string& name);
std::optional<std::uint32_t> find_group(const std::string& name);

}  // namespace sluice::os
