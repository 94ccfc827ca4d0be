#include <algorithm>
#include <cctype>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/parameters.hpp>
#include <sluice/flows/expression/scratch.hpp>

namespace sluice::expression {

const Parameters::value_type& find_parameter(const Parameters& parameters, std::string_view name,
                                             const Scanner& scanner, std::size_t position) {
  if (const auto found = parameters.find(name); found != parameters.end()) return *found;
  Names names;
  for (const auto& parameter : parameters) names.emplace_back(parameter.first);
  const std::string advice = names.empty() ? "declare it, or write ##{ for a plain #{" : suggest(name, names);
  scanner.fail(position, fmt::format("there is no parameter {}: {}", quote(name), advice));
}

std::string parameter_reference(std::string_view name) {
  const bool is_word = std::ranges::all_of(
      name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; });
  return fmt::format("#{{{0}{1}{0}}}", is_word ? "" : "'", name);
}

std::string rename_parameters(std::string_view text, const std::function<std::string(std::string_view)>& rename) {
  std::string result;
  for (;;) {
    const std::size_t mark = text.find("#{");
    if (mark == std::string_view::npos) return result.append(text);
    const bool is_escaped = (mark - text.find_last_not_of('#', mark)) % 2 == 0;
    const std::size_t end = is_escaped ? mark + 1 : text.find('}', mark);
    if (end == std::string_view::npos) return result.append(text);

    std::string_view passed = text.substr(0, end + 1);
    std::string replacement;
    if (!is_escaped) {
      std::string_view name = trim(text.substr(mark + 2, end - mark - 2));
      if (name.size() >= 2 && name.front() == name.back() && (name.front() == '\'' || name.front() == '"')) {
        name = name.substr(1, name.size() - 2);
      }
      if (const std::string renamed = rename(name); renamed != name) {
        passed = text.substr(0, mark);
        replacement = parameter_reference(renamed);
      }
    }
    result.append(passed).append(replacement);
    text.remove_prefix(end + 1);
  }
}

ParameterReader::ParameterReader(Scanner& scanner, const Parameters& parameters)
    : scanner_(scanner),
      parameters_(parameters),
      closed_before_(scanner.position() + (scanner.rest().rfind('}') + 1)) {}

const Parameters::value_type* ParameterReader::read(std::string& plain) {
  const std::size_t marks = scanner_.skip_run('#');
  if (!scanner_.at("{") || scanner_.position() >= closed_before_) {
    plain.append(marks, '#');
    return nullptr;
  }
  plain.append(marks / 2, '#');
  if (marks % 2 == 0) return nullptr;

  const std::size_t start = scanner_.position() - 1;
  const std::string_view braced = scanner_.take(scanner_.rest().find('}') + 1);
  std::string_view name = braced.substr(1, braced.size() - 2);
  if (name.size() >= 2 && name.starts_with('\'') && name.ends_with('\'')) name = name.substr(1, name.size() - 2);
  return &find_parameter(parameters_, name, scanner_, start);
}

}  // namespace sluice::expression

namespace sluice {

std::string substitute_parameters(std::string_view text, const Parameters& parameters) {
  expression::Scanner scanner(text);
  expression::ParameterReader reader(scanner, parameters);
  std::string result;
  for (;;) {
    result += scanner.take(scanner.rest().find('#'));
    if (scanner.at_end()) return result;
    if (const auto* parameter = reader.read(result)) result += parameter->second;
    if (result.size() > text.size() + expression::max_text_bytes) {
      throw Error("parameters may add at most {} MB to a text", expression::max_text_bytes >> 20U);
    }
  }
}

}  // namespace sluice
