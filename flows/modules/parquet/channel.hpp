#pragma once

// The messages between the reader and the program parquet-decoder.
//
// Some damaged pages make DuckDB's decoders write past their buffers. So they run in a process of their own, whose
// crash fails only the flowfile. That process opens no file: it asks the reader for the bytes that it needs.
//
//     decoder: ready
//     reader:  open
//     decoder: any number of `read`, which the reader answers with `bytes`, and of `rows`; then `end` or `error`
//
// After `end`, the reader may open the next file. After `error`, the process ends.

#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>

namespace sluice::parquet_module {

enum class MessageKind : std::uint64_t {
  ready,
  open,   ///< the content's size, the size of the footer, the footer without annotations, and the content's first bytes
  read,   ///< an offset and a size
  bytes,  ///< those bytes
  /// A batch: the mean size of a row in the file, and then its root column. A column is its number of rows, a byte for
  /// each that is zero for null, the size of its cells, the cells, the size of its texts, the texts, and then the
  /// columns that are nested in it.
  rows,
  end,
  error,  ///< the reason
};

/// The cell of a text or a list: a range of the column's texts, or of the rows of its child.
struct CellRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

inline constexpr std::uint64_t max_message_bytes = std::uint64_t{1} << 30U;

/// The other process has ended, or has sent what is no message.
class ChannelClosed : public std::exception {};

/// Both block, and throw ChannelClosed.
void send_message(int socket, MessageKind kind, std::string_view payload = {});
MessageKind receive_message(int socket, std::string& payload);

inline void put_number(std::uint64_t number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Both remove what they return from the front of `in`, and throw ChannelClosed if it is too short.
inline std::string_view take_bytes(std::string_view& in, std::uint64_t size) {
  if (size > in.size()) throw ChannelClosed();
  const std::string_view bytes = in.substr(0, size);
  in.remove_prefix(size);
  return bytes;
}

inline std::uint64_t take_number(std::string_view& in) {
  std::uint64_t number = 0;
  std::memcpy(&number, take_bytes(in, sizeof number).data(), sizeof number);
  return number;
}

}  // namespace sluice::parquet_module
