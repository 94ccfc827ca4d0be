#pragma once

// The names and locations of content files. A file's name says which id it has and how to read it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::content {

/// A content file's name, parsed.
struct ContentName {
  enum class Form {
    written,   ///< in checksummed blocks
    adopted,   ///< an input file that was hard-linked, unchanged
    trimmed,   ///< only the ranges of an earlier file that are still needed
    trimming,  ///< the same, unfinished
  };

  std::uint64_t id = 0;
  Form form = Form::written;

  /// For an adopted file: its size and modification time, and its directory's `marker_time`, when it was linked.
  std::uint64_t size = 0;
  TimePoint modified;
  TimePoint marker_time;

  static std::optional<ContentName> parse(std::string_view text);
  std::string text() const;
};

/// A directory of content files.
struct ContentDirectory {
  std::string path;
  std::uint64_t device = 0;

  /// The modification time of its `sluice.format`. Copying a data directory without preserving times changes this one
  /// too, which shows that the adopted files' times can no longer be checked.
  TimePoint marker_time;

  /// The subdirectory for content that no flowfile needs.
  ContentDirectory retained() const { return {path + "/retained", device, marker_time}; }
};

struct ContentLocation {
  ContentDirectory directory;
  ContentName name;

  std::string path() const { return directory.path + '/' + name.text(); }
};

/// Empty if the directory is missing. Files with other names are skipped.
std::vector<ContentLocation> list_content(FileSystem& files, const ContentDirectory& directory);

}  // namespace sluice::content
