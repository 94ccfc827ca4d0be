#pragma once

// The arena for the intermediate strings of one evaluation, so that most evaluations allocate nothing. Not thread-safe.

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/flows/expression/value.hpp>
#include <sluice/flows/model/attributes.hpp>

namespace sluice::expression {

/// The longest text that an expression may make.
inline constexpr std::size_t max_text_bytes = max_attribute_bytes;

/// Throws Error past `max_text_bytes`.
void check_text_size(std::size_t bytes);

/// Small strings stay on the stack.
class Scratch {
 public:
  Scratch() {}  // NOLINT(modernize-use-equals-default): `Scratch{}` would then spend time on clearing the buffer
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Throws Error past `max_text_bytes`, or if four times that is in use at once.
  std::span<char> allocate(std::size_t bytes);

  /// A copy of the pieces, end to end.
  Value join(std::string_view first, std::string_view second = {}, std::string_view third = {});

  bool is_unused() const { return used_ == 0 && blocks_.empty(); }
  std::size_t mark() const { return block_bytes_; }

  /// Frees the large pieces made since `mark`, but for the one that holds `result`.
  void release(std::size_t mark, Value result) {
    if (block_bytes_ > mark) [[unlikely]]
      release_blocks(mark, result);
  }

 private:
  void release_blocks(std::size_t mark, Value result);

  std::size_t used_ = 0;
  std::size_t block_bytes_ = 0;
  std::vector<std::vector<char>> blocks_;
  std::array<char, 2048> buffer_;
};

}  // namespace sluice::expression
