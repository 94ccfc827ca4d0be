#include <cstdint>

#include <sluice/config/load/flow_file.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const sluice::Catalog catalog = sluice::Catalog::built_in();
  try {
    sluice::parse_flow({reinterpret_cast<const char*>(data), size}, {.catalog = &catalog, .self_contained = true});
  } catch (const sluice::Error&) {
    return 0;
  }
  return 0;
}
