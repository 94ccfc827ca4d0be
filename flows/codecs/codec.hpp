#pragma once

// The interface of streaming compressors, decompressors, encoders and digests.

#include <functional>
#include <string_view>

#include <sluice/flows/base/error.hpp>

namespace sluice::codecs {

/// The input is not in the format that a Codec reads. The message says how.
class BadInput : public Error {
 public:
  using Error::Error;
};

/// Turns one stream of bytes into another, a little at a time. Use each object for one stream, on one thread at a time.
class Codec {
 public:
  using Emit = std::function<void(std::string_view)>;

  virtual ~Codec() = default;

  /// Takes bytes off the front of `input`, or emits some, or both, and returns whether the output is complete. However
  /// far the input expands, one call does a bounded amount of work. `input` is empty only if `is_last`, which says that
  /// nothing comes after it. Throws BadInput.
  virtual bool convert(std::string_view& input, bool is_last, const Emit& emit) = 0;
};

}  // namespace sluice::codecs
