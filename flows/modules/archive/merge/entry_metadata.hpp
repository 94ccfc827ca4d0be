#pragma once

// The name, time and permissions that MergeContent gives a flowfile's entry in a TAR or ZIP file.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::archive_module {

inline constexpr unsigned default_entry_permissions = 0644;

/// For a member that has no time, in seconds since 1970. It is fixed, so that the same members always give the same
/// bytes, and is 1980-01-02, so that ZIP can hold it in any zone.
inline constexpr std::int64_t default_entry_time = 315'619'200;

/// The member's `filename`, after its `path` if `keeps_path`, such that it stays inside the directory that it is
/// unpacked in, on Windows too.
std::string entry_name(const FlowFile& member, bool keeps_path);

/// Throws Error if it is longer than ZIP can store.
void limit_entry_name(const std::string& name);

/// Reads a time such as `2024-05-06T07:08:09+0200`, in seconds since 1970. The zone may also be `Z` or `+02:00`.
std::optional<std::int64_t> parse_entry_time(const std::string& text);

}  // namespace sluice::archive_module
