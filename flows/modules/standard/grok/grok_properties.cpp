#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/modules/standard/grok/grok_properties.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

PropertySpec grok_patterns_spec(Expressions expressions) {
  return {.name = grok_patterns_property,
          .summary =
              "Further patterns, each on a line as a name, a space and a regular expression. Or else the path "
              "of a file with such lines.",
          .expressions = expressions};
}

TextOrFile::TextOrFile(Setup& setup, const char* property, bool is_path) {
  std::string value = setup.text(property);
  if (!is_path) {
    text_ = std::make_shared<std::string>(std::move(value));
    return;
  }
  if (value.starts_with("file:") || value.find("://") != std::string::npos)
    setup.refuse(property, "a URL is not fetched: give the path of a local file");
  file_.emplace(property, std::move(value), [](const Content& file) {
    check_file_size(file, max_dictionary_size);
    return std::make_shared<std::string>(file.text());
  });
}

bool is_pattern_path(std::string_view value) {
  static const Regex start_of_text(R"(\A\uFEFF?\s*(?:\z|#|\w+\s))");
  return !start_of_text.is_found_in(value);
}

GrokPatterns parse_patterns_property(std::string_view bytes) {
  try {
    return read_grok_patterns(MemoryContent().view(bytes));
  } catch (const Error& error) {
    throw Error("{}: {}", grok_patterns_property, error.what());
  }
}

}  // namespace sluice::standard_module
