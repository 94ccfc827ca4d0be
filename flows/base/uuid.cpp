#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/uuid.hpp>

namespace sluice {

Uuid Uuid::derive(std::uint64_t serial) const {
  std::array<char, 24> bytes{};
  char* next = bytes.data();
  for (const std::uint64_t part : {high, low, serial}) next = write_ordered(part, next);
  return digest({bytes.data(), bytes.size()});
}

std::string_view Uuid::text(Text& buffer) const {
  char* next = buffer.data();
  const auto write = [&](std::uint64_t value, unsigned digits) {
    if (next != buffer.data()) *next++ = '-';
    while (digits-- > 0) *next++ = "0123456789abcdef"[value >> (4 * digits) & 0xfU];
  };
  write(high >> 32U, 8);
  write(high >> 16U, 4);
  write(0x4000U | (high & 0xfffU), 4);
  write(0x8000U | (low >> 48U & 0x3fffU), 4);
  write(low, 12);
  return {buffer.data(), buffer.size()};
}

std::string Uuid::text() const {
  Text buffer;
  return std::string(text(buffer));
}

}  // namespace sluice
