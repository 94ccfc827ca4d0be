#include <algorithm>

#include <sluice/flows/modules/kafka/service/jaas_config.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::kafka_module {
namespace {

[[noreturn]] void refuse_syntax() {
  throw Error(R"(it must be one login module, as in: PlainLoginModule required username="..." password="...";)");
}

bool take(std::string_view& text, char mark) {
  text = trim(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

char unescaped(char letter) {
  const std::size_t index = std::string_view("abfnrtv").find(letter);
  return index == std::string_view::npos ? letter : "\a\b\f\n\r\t\v"[index];
}

/// A bare word, or a text in quotes of either kind.
std::string take_word(std::string_view& text) {
  text = trim(text);
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n=;"));
    if (word.empty()) refuse_syntax();
    text.remove_prefix(word.size());
    return std::string(word);
  }
  std::string word;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) {
      text.remove_prefix(at + 1);
      return word;
    }
    word += text[at] == '\\' && at + 1 < text.size() ? unescaped(text[++at]) : text[at];
  }
  refuse_syntax();
}

}  // namespace

JaasConfig JaasConfig::parse(std::string_view text) {
  JaasConfig config;
  config.module = take_word(text);
  config.module.erase(0, config.module.rfind('.') + 1);
  const std::string flag = take_word(text);
  const auto is_flag = [&](std::string_view known) { return equals_ignoring_case(flag, known); };
  if (std::ranges::none_of(Names{"required", "requisite", "sufficient", "optional"}, is_flag)) refuse_syntax();
  while (!take(text, ';') && !text.empty()) {
    const std::string name = take_word(text);
    if (!take(text, '=')) refuse_syntax();
    config.options[name] = take_word(text);
  }
  if (!trim(text).empty()) refuse_syntax();
  return config;
}

}  // namespace sluice::kafka_module
