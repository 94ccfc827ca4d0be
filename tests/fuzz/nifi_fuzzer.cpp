#include <cstdint>
#include <cstdlib>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/config/nifi/import.hpp>

/// A flow that imports without an error must be valid once it is written and read back.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sluice;
  static const Catalog catalog = Catalog::built_in();
  const LoadOptions options{.catalog = &catalog, .self_contained = true};
  try {
    const nifi::ImportedFlow imported =
        nifi::import_nifi(nifi::parse_flow_document({reinterpret_cast<const char*>(data), size}), "nifi", options);
    const Json written = parse_json(to_wrapped_text(imported.file));
    if (imported.checked.flow && !check_flow(written, "flow", options).flow) std::abort();
  } catch (const JsonError&) {
    return 0;
  }
  return 0;
}
