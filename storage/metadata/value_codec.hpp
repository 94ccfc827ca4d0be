#pragma once

// Encodes a StoredValue, with its batch of flowfiles, as bytes. docs/internals/disk-format.md describes the format.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice::metadata {

using ContentFiles = std::vector<std::shared_ptr<const ContentFile>>;
using FileLookup = std::function<std::shared_ptr<const ContentFile>(std::uint64_t id)>;

/// What the flowfiles share is written once. `files` receives the content files that they refer to, each once.
std::string encode_value(const StoredValue& record, ContentFiles& files);

/// Throws Error if the bytes are damaged.
StoredValue decode_value(std::string_view bytes, const FileLookup& lookup);

/// The ids of the content files that a stored record refers to, without decoding the rest.
std::vector<std::uint64_t> files_of_value(std::string_view bytes);

}  // namespace sluice::metadata
