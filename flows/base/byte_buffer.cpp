#include <sluice/flows/base/byte_buffer.hpp>

namespace sluice {

std::unique_ptr<char[]> ByteBuffer::grow(std::size_t least) {
  const std::size_t capacity = std::max(least, 2 * size_);
  auto grown = std::make_unique_for_overwrite<char[]>(capacity);
  std::copy_n(bytes_.get(), size_, grown.get());
  capacity_ = capacity;
  return std::exchange(bytes_, std::move(grown));
}

}  // namespace sluice
