#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/line_reader.hpp>

namespace sluice::standard_module {

void check_file_size(const Content& file, ByteSize limit) {
  if (file.size() > limit.bytes) throw Error("it is larger than {}", to_text(limit));
}

void for_each_line(const Content& file, const std::function<void(std::string_view)>& use) {
  check_file_size(file, max_dictionary_size);
  formats::LineReader lines(file, codecs::ContentCharset("UTF-8"), max_dictionary_size);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (trim(*line).empty()) continue;
    try {
      if (!is_valid_utf8(*line) || line->find('\0') != std::string_view::npos)
        throw Error("it is not UTF-8 text; save the file as UTF-8");
      use(*line);
    } catch (const Error& error) {
      throw Error("line {}: {}", lines.number(), error.what());
    }
  }
}

}  // namespace sluice::standard_module
