#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>

namespace sluice::records {
namespace {

/// The quote that is open at the end of a path's source, if one is.
char open_quote(std::string_view source) {
  char mark = 0;
  bool is_escaped = false;
  for (const char next : source) {
    if (std::exchange(is_escaped, false)) continue;
    if (mark == 0) {
      if (next == '\'' || next == '"') mark = next;
    } else if (next == mark) {
      mark = 0;
    } else {
      is_escaped = next == '\\';
    }
  }
  return mark;
}

}  // namespace

RecordPathProperty::RecordPathProperty(Setup& setup, std::string name) : name_(std::move(name)) {
  const Expression expression = setup.expression(name_);
  pieces_ = expression.pieces();
  try {
    if (const std::optional<std::string_view> source = expression.constant()) fixed_.emplace(*source);
  } catch (const Error& error) {
    setup.refuse(name_, error.what());
  }
}

std::vector<RecordPathProperty> RecordPathProperty::dynamic(Setup& setup, bool may_be_none) {
  std::vector<RecordPathProperty> properties;
  for (std::string& name : setup.dynamic_names()) properties.emplace_back(setup, std::move(name));
  if (properties.empty() && !may_be_none) setup.refuse("", "it needs a property of your own, with a RecordPath");
  return properties;
}

RecordPath RecordPathProperty::of(const FlowFile& flowfile) const {
  if (fixed_) return *fixed_;
  try {
    std::string source;
    std::vector<std::string> texts;
    for (const Expression& piece : pieces_) {
      if (piece.constant() || open_quote(source) == 0) {
        source += piece.text(flowfile);
      } else {
        source += RecordPath::placeholder;
        texts.push_back(piece.text(flowfile));
      }
    }
    return RecordPath(source, texts);
  } catch (const Error& error) {
    throw Error("property {}: {}", quote(name_), error.what());
  }
}

std::vector<RecordPath> record_paths_of(const std::vector<RecordPathProperty>& properties, const FlowFile& flowfile) {
  std::vector<RecordPath> paths;
  paths.reserve(properties.size());
  for (const RecordPathProperty& property : properties) paths.push_back(property.of(flowfile));
  return paths;
}

}  // namespace sluice::records
