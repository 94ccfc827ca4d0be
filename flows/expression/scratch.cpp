#include <algorithm>
#include <functional>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/expression/scratch.hpp>

namespace sluice::expression {
namespace {

constexpr std::size_t max_live_bytes = 4 * max_text_bytes;

bool holds(const std::vector<char>& block, Value value) {
  if (value.kind() != Value::Kind::text) return false;
  const std::less_equal<> not_after;
  return not_after(block.data(), value.text().data()) && not_after(value.text().data(), &block.back());
}

}  // namespace

void check_text_size(std::size_t bytes) {
  if (bytes > max_text_bytes) throw Error("it makes a text of more than {} MB", max_text_bytes >> 20U);
}

std::span<char> Scratch::allocate(std::size_t bytes) {
  if (bytes <= buffer_.size() - used_) {
    used_ += bytes;
    return {buffer_.data() + used_ - bytes, bytes};
  }
  check_text_size(bytes);
  if (block_bytes_ + bytes > max_live_bytes) {
    throw Error("it needs more than {} MB of text at once", max_live_bytes >> 20U);
  }
  block_bytes_ += bytes;
  return blocks_.emplace_back(bytes);
}

Value Scratch::join(std::string_view first, std::string_view second, std::string_view third) {
  const std::span<char> room = allocate(first.size() + second.size() + third.size());
  char* end = room.data();
  for (const std::string_view piece : {first, second, third}) end = std::ranges::copy(piece, end).out;
  return Value::of({room.data(), room.size()});
}

void Scratch::release_blocks(std::size_t mark, Value result) {
  std::vector<char> kept;
  for (; block_bytes_ > mark; blocks_.pop_back()) {
    block_bytes_ -= blocks_.back().size();
    if (holds(blocks_.back(), result)) kept.swap(blocks_.back());
  }
  block_bytes_ += kept.size();
  if (!kept.empty()) blocks_.push_back(std::move(kept));
}

}  // namespace sluice::expression
