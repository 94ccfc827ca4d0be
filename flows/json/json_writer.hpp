#pragma once

// Writes JSON text without building a tree. Not thread-safe.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <sluice/flows/base/byte_buffer.hpp>

namespace sluice::json {

enum class JsonLayout {
  compact,
  indented,  ///< as NiFi prints it: one line for each member of an object, and no line breaks in arrays
};

/// A member's name that is escaped once, for a caller that writes it many times.
class JsonKey {
 public:
  explicit JsonKey(std::string_view name);

 private:
  friend class JsonWriter;

  std::string quoted_;
};

/// Builds JSON text from calls in the order of the document. Unlike Boost.JSON's serializer it passes numbers through
/// digit for digit, and never writes malformed UTF-8.
///
/// A new writer takes over the buffer of the last one that ended on its thread, so making one for each flowfile
/// allocates nothing.
class JsonWriter {
 public:
  using Drain = std::function<void(std::string_view)>;

  /// With a drain, the writer passes the text to it a buffer at a time, and the rest on flush(). Without one, the
  /// writer keeps the text, and any call throws Error once there is more than 256 MB.
  explicit JsonWriter(JsonLayout layout = JsonLayout::compact, Drain drain = {});
  JsonWriter(const JsonWriter&) = default;
  JsonWriter(JsonWriter&&) = default;
  JsonWriter& operator=(const JsonWriter&) = default;
  JsonWriter& operator=(JsonWriter&&) = default;
  ~JsonWriter();

  /// Forgets the text and any open containers, also after an error.
  void clear();

  void begin_object();
  void end_object();
  void begin_array();
  void end_array();

  /// key() and string() replace bytes that are not UTF-8 by U+FFFD.
  void key(std::string_view name);
  void key(const JsonKey& name);
  void string(std::string_view value);

  /// A number, `true`, `false` or `null`, already in JSON's spelling.
  void literal(std::string_view value);

  /// A whole JSON document as one value. Throws Error if it is not valid, and the writer is then of no further use.
  void embed(std::string_view document);

  /// Text between documents, such as a line break. The next value begins a new document.
  void separate(std::string_view text);

  void flush();

  /// What has not been drained. The view is valid until the next call.
  std::string_view text() const { return text_.view(); }
  std::string take();

  /// How many bytes string() makes of valid UTF-8.
  static std::size_t quoted_size(std::string_view value);

 private:
  enum class After { key, opening, value };

  void begin_value();
  void begin_key();
  void end_key();
  void new_line();
  void make_room();

  Drain drain_;
  ByteBuffer text_;
  bool indents_;
  std::size_t open_objects_ = 0;
  After after_ = After::key;
};

}  // namespace sluice::json
