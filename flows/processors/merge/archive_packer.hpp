#pragma once

#include <cstdint>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/processors/merge/packer.hpp>

namespace sluice {

// An entry's name is the member's `filename`, after its `path` if `keeps_path`, made relative and free of `..`.

/// An entry has the time `now` where `modified` gives none.
std::unique_ptr<Packer> tar_packer(bool keeps_path, Expression modified, TimePoint now);

/// Leaves out a member whose name is taken.
std::unique_ptr<Packer> zip_packer(bool keeps_path, const std::string& compression_level, TimePoint now);

/// NiFi's FlowFile Tar: for each member a whole archive of two entries, its attributes as XML and its content.
std::unique_ptr<Packer> flowfile_tar_packer(TimePoint now);

/// Reads a time such as `2024-05-06T07:08:09+0200`, in seconds since 1970. The zone may also be `Z` or `+02:00`.
std::optional<std::int64_t> parse_entry_time(const std::string& text);

}  // namespace sluice
