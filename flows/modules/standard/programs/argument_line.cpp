#include <algorithm>

#include <sluice/flows/modules/standard/programs/argument_line.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto line_name = "Command Arguments";
constexpr auto delimiter_name = "Argument Delimiter";

}  // namespace

PropertySpec ArgumentLine::line_property(Expressions expressions) {
  return {.name = line_name,
          .summary =
              "The arguments, with the delimiter, a tab or a line end between them. Double quotes keep those "
              "within one argument. What an expression yields is never split.",
          .expressions = expressions,
          .may_be_empty = true};
}

PropertySpec ArgumentLine::delimiter_property(std::string usual) {
  return {delimiter_name, "One character.", PropertyType::text, std::move(usual)};
}

ArgumentLine::ArgumentLine(Setup& setup)
    : pieces_(setup.expression(line_name).pieces()), delimiter_(setup.text(delimiter_name)) {
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
  if (std::ranges::count_if(delimiter_, starts_character) != 1)
    setup.refuse(delimiter_name, "it must be one character");
}

std::string ArgumentLine::evaluate(const Scope& scope, std::vector<std::string>& arguments) const {
  std::string line;
  std::vector<std::string> found(1);
  bool is_quoted = false;
  for (const Expression& piece : pieces_) {
    const std::string text = piece.text(scope);
    line += text;
    if (!piece.constant()) {
      found.back() += text;
      continue;
    }
    for (std::string_view rest = text; !rest.empty();) {
      const bool is_delimiter = rest.starts_with(delimiter_);
      if (!is_quoted && (is_delimiter || rest.substr(0, 1).find_first_of("\t\r\n") == 0)) {
        found.emplace_back();
      } else if (rest.front() == '"') {
        is_quoted = !is_quoted;
      } else {
        found.back() += is_delimiter ? delimiter_ : rest.substr(0, 1);
      }
      rest.remove_prefix(is_delimiter ? delimiter_.size() : 1);
    }
  }
  if (!line.empty()) arguments.insert(arguments.end(), found.begin(), found.end());
  return line;
}

}  // namespace sluice::standard_module
