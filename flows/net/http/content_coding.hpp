#pragma once

// The content codings `gzip` and `deflate`, a piece at a time.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/codecs/codec.hpp>
#include <sluice/flows/net/http/message.hpp>

namespace sluice::http {

/// Fills some of the buffer, and none of it only at the end.
using Pull = std::function<std::size_t(std::span<char>)>;
using Push = std::function<void(std::string_view)>;

/// Yields what `source` does, compressed.
Pull gzipped(Pull source);

class ExpansionError : public Error {
 public:
  using Error::Error;
};

enum class Coding {
  identity,
  gzip,
  deflate,
  other_compression,  ///< such as `br`, or several codings at once
  unknown,            ///< a name that stands for no coding, such as a character set's
};

/// What `Content-Encoding` says.
Coding coding_of(const Headers& headers);

/// Decompresses a body as it arrives, and refuses one that expands too far. Not thread-safe.
class BodyDecoder {
 public:
  /// Any body may expand to this size.
  static constexpr ByteSize free_expansion = mebibytes(64);

  /// A larger one may be `max_expansion` times what has been read of it. `coding` is `gzip` or `deflate`.
  BodyDecoder(Coding coding, std::uint64_t max_expansion);

  /// Throws ExpansionError past the limit, and Error if the bytes are not in that coding.
  void write(std::string_view bytes, const Push& output);

  /// Passes on the last of the output. Throws as write() does, and if the body is cut short. An empty one is whole.
  void finish(const Push& output);

 private:
  [[noreturn]] void fail(std::string_view reason) const;
  void advance(std::string_view& bytes, bool is_last, const Push& output);

  std::unique_ptr<codecs::Codec> decompressor_;  ///< null before a compressed stream and after its end
  Coding coding_;
  std::uint64_t max_expansion_;
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace sluice::http
