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

/// For a caller that stores attribute columns itself (see column_codec.hpp). The value then holds only the number that
/// a ColumnNumbering gives for the columns of each layer, and a ColumnLookup turns that back into columns, or null.
using ColumnNumbering = std::function<std::uint64_t(const std::shared_ptr<const AttributeColumns>&)>;
using ColumnLookup = std::function<std::shared_ptr<const AttributeColumns>(std::uint64_t number)>;

/// What the flowfiles share is written once, and of their columns only their own cells. `files` receives the content
/// files that they refer to, each once.
std::string encode_value(const StoredValue& record, ContentFiles& files, const ColumnNumbering& columns = {});

/// Throws Error if the bytes are damaged.
StoredValue decode_value(std::string_view bytes, const FileLookup& lookup, const ColumnLookup& columns = {});

/// The ids of the content files that a stored record refers to, without decoding the rest.
std::vector<std::uint64_t> files_of_value(std::string_view bytes);

}  // namespace sluice::metadata
