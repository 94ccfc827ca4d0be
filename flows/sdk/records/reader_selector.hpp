#pragma once

// For readers that pass each flowfile on to one of several others, as ReaderLookup does.

#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {

/// A second base of such a RecordReader. Its own typing() and formats() say nothing about any one flowfile.
class ReaderSelector {
 public:
  virtual ~ReaderSelector() = default;

  /// Throws Error if the flowfile names no reader.
  virtual const RecordReader& reader_of(const FlowFile& flowfile) const = 0;

  /// Whether any of the readers has a pattern for dates or times, or separators of its own for numbers.
  virtual bool has_formats() const = 0;
};

/// Null for a reader that reads by itself.
inline const ReaderSelector* as_selector(const RecordReader& reader) {
  return dynamic_cast<const ReaderSelector*>(&reader);
}

/// The reader whose typing and formats hold for this flowfile. Throws Error if there is none.
inline const RecordReader& reader_for(const RecordReader& reader, const FlowFile& flowfile) {
  const RecordReader* chosen = &reader;
  while (const ReaderSelector* const selector = as_selector(*chosen)) chosen = &selector->reader_of(flowfile);
  return *chosen;
}

}  // namespace sluice::records
