#include <fmt/core.h>

#include <sluice/flows/base/units.hpp>
#include <sluice/tools/inspect/output.hpp>

namespace sluice::inspect {

Output& Output::standard() {
  static Output output;
  return output;
}

void Output::write(std::string_view text) { fmt::print("{}", text); }

void Output::write(const Content& content) {
  constexpr std::uint64_t piece_bytes = mebibytes(1).bytes;
  for (std::uint64_t offset = 0; offset < content.size(); offset += piece_bytes) {
    write(content.part(offset, piece_bytes).text());
  }
}

void Output::note(std::string_view line) { fmt::print(stderr, "sluice: {}\n", line); }

}  // namespace sluice::inspect
