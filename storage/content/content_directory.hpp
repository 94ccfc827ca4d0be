#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::content {

/// What the name of a content file says.
struct ContentName {
  enum class Form {
    written,   ///< in checksummed blocks
    adopted,   ///< a file from outside, as it came
    trimmed,   ///< the ranges that are still needed of a file that has gone
    trimming,  ///< the same, unfinished
  };

  std::uint64_t id = 0;
  Form form = Form::written;

  /// Of an adopted file: its size and time, and its directory's era.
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

  /// The time of the `sluice.format` that goes with it. A copy that does not keep times changes this one too, which
  /// shows that the adopted files' times no longer mean anything.
  TimePoint marker_time;

  /// Where it keeps content that no flowfile needs.
  ContentDirectory retained() const { return {path + "/retained", device, marker_time}; }
};

struct ContentLocation {
  ContentDirectory directory;
  ContentName name;

  std::string path() const { return directory.path + '/' + name.text(); }
};

/// None if the directory is missing. Other names are passed over.
std::vector<ContentLocation> list_content(FileSystem& files, const ContentDirectory& directory);

}  // namespace sluice::content
