#pragma once

// The content of flowfiles: how it is read, cut, joined and written. A Content refers to ranges of immutable files, as
// a content claim does in NiFi.

#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

class File;

/// A file of content. Its bytes never change, and it stays on disk while any handle to it lives. Thread-safe.
///
/// Bytes that no stored flowfile refers to may be trimmed from it. So what a processor carries from one run to the next
/// must be part of a flowfile that is still queued, parked or in its state.
class ContentFile {
 public:
  virtual ~ContentFile() = default;

  virtual std::uint64_t id() const = 0;

  /// Fills the whole buffer. Throws Error if the file is damaged, and Outage if it cannot be read just now.
  virtual void read(std::uint64_t offset, std::span<char> buffer) const = 0;
};

struct Slice {
  std::shared_ptr<const ContentFile> file;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  bool operator==(const Slice&) const = default;
};

/// A flowfile's bytes, as a short list of slices. Cutting and joining copies no bytes, and one slice allocates nothing.
class Content {
 public:
  Content() = default;
  explicit Content(Slice slice) { append(std::move(slice)); }

  std::uint64_t size() const { return size_; }
  std::span<const Slice> slices() const {
    return several_.empty() ? std::span(&only_, only_.file ? 1 : 0) : std::span(several_);
  }

  void append(Slice slice);
  void append(const Content& other);

  /// The part that starts at `offset`, cut short where the content ends.
  Content part(std::uint64_t offset, std::uint64_t length) const;

  /// Fills the buffer, and returns less only at the end of the content.
  std::size_t read(std::uint64_t offset, std::span<char> buffer) const;

  /// All of it in memory. Bound it with part() first unless it is known to be small.
  std::string text() const;

  bool operator==(const Content&) const = default;

 private:
  Slice only_;                  ///< if there is exactly one
  std::vector<Slice> several_;  ///< if there are more
  std::uint64_t size_ = 0;
};

/// Makes new content, one piece at a time, for one task. The engine syncs it before any commit that refers to it.
/// A failure to write throws Outage.
class ContentWriter {
 public:
  virtual ~ContentWriter() = default;

  /// Adds to the piece that is being written.
  virtual void write(std::string_view bytes) = 0;

  /// Ends the piece, and returns it.
  virtual Content finish() = 0;

  /// Forgets an unfinished piece.
  virtual void discard() = 0;

  /// Writes buffered bytes to the file. The engine calls it at the end of each run.
  virtual void flush() = 0;

  /// Bytes that no stored flowfile refers to may be trimmed away, but not those of this writer while the result lives.
  /// The engine holds it for a job that spans several runs, until the last of them is committed.
  virtual std::shared_ptr<const void> hold() = 0;

  /// Copies an open file. Throws FileError if the source cannot be read, and Stopped when asked to. It does not use the
  /// disk space that is reserved for draining the flow.
  virtual Content copy(File& source, std::stop_token stop) = 0;

  /// Takes over a file that the caller will remove after the commit: by a link where that is safe and pays (the same
  /// file system, no other link, not small), or else as copy() does.
  virtual Content adopt(const std::string& path, File& source, std::stop_token stop) = 0;
};

}  // namespace sluice
