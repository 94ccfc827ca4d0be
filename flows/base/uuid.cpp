#include <fmt/core.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/uuid.hpp>

namespace sluice {

Uuid Uuid::derive(std::uint64_t serial) const { return digest(Encoder().uuid(*this).ordered(serial).take()); }

std::string Uuid::text() const {
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xffffU, high & 0xfffU,
                     0x8000U | ((low >> 48U) & 0x3fffU), low & 0xffff'ffff'ffffU);
}

}  // namespace sluice
