#include <unordered_set>

#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/path_evaluation.hpp>
#include <sluice/flows/json/token_list.hpp>

namespace sluice::json {
namespace {

using Type = PathSegment::Type;
using Targets = std::unordered_set<const Value*>;

bool reads_root(const PathSyntax& path);

bool reads_root(const Operand& operand) {
  return operand.path && (!operand.path->is_relative || reads_root(*operand.path));
}

bool reads_root(const Condition& condition) {
  return reads_root(condition.left) || reads_root(condition.right) ||
         std::ranges::any_of(condition.parts, [](const Condition& part) { return reads_root(part); });
}

/// Whether a filter or function in it starts again from `$`.
bool reads_root(const PathSyntax& path) {
  const auto does = [](const auto& part) { return reads_root(part); };
  return std::ranges::any_of(path.segments, [&](const PathSegment& segment) {
    return std::ranges::any_of(segment.conditions, does) || std::ranges::any_of(segment.arguments, does);
  });
}

Targets targets_of(const PathSyntax& path, const Value& document) {
  const PathResult found = PathEvaluation(document).evaluate(path, document, PathEvaluation::Purpose::editing);
  Targets targets;
  for (std::size_t index = 0; found && index < found.size(); ++index) targets.insert(&found[index]);
  return targets;
}

/// Inner values come first, so that a change never moves one that is still to be visited.
template <class Visit>
void bottom_up(Value& value, const Visit& visit) {
  value.each([&](Value& item) { bottom_up(item, visit); });
  visit(value);
}

}  // namespace

Value PathResult::value() const {
  if (!is_list_) return one_ != nullptr ? *one_ : Value();
  TreeBudget budget;
  Array items;
  for (const Value* item : list_) {
    budget.spend(item->memory_bytes());
    items.push_back(*item);
  }
  return Value(std::move(items));
}

void PathResult::write(JsonWriter& writer) const {
  if (!is_list_) return one_ != nullptr ? json::write(*one_, writer) : writer.literal("null");
  writer.begin_array();
  for (const Value* item : list_) json::write(*item, writer);
  writer.end_array();
}

Path::Path(std::string_view text) : Path(parse_path(text)) {}

Path::Path(PathSyntax syntax)
    : syntax_(std::make_shared<PathSyntax>(std::move(syntax))),
      is_plain_(std::ranges::all_of(syntax_->segments, &PathSegment::is_single)) {}

PathResult Path::find(const Value& document) const {
  if (!is_plain_) return PathEvaluation(document).evaluate(*syntax_, document);
  const Value* value = &document;
  for (const PathSegment& segment : syntax_->segments) {
    value = follow(segment, *value);
    if (value == nullptr) break;
  }
  return PathResult(value);
}

const Token* Path::find(const Token& document) const {
  const Token* value = &document;
  for (const PathSegment& segment : syntax_->segments) {
    value = segment.type == Type::names ? value->find(segment.names.front()) : value->at(segment.indices.front());
    if (value == nullptr) break;
  }
  return value;
}

bool Path::update(Value& document, const std::function<void(Value&)>& change) const {
  const Targets targets = targets_of(*syntax_, document);
  bottom_up(document, [&](Value& value) {
    if (targets.contains(&value)) change(value);
  });
  return !targets.empty();
}

void Path::erase(Value& document) const {
  const Targets targets = targets_of(*syntax_, document);
  bottom_up(document, [&](Value& value) {
    if (Array* elements = value.array()) {
      std::erase_if(*elements, [&](const Value& element) { return targets.contains(&element); });
    } else if (Object* object = value.object()) {
      object->rearrange([&](std::vector<Member>& members) {
        std::erase_if(members, [&](const Member& member) { return targets.contains(&member.value); });
      });
    }
  });
}

bool Path::is_root() const { return syntax_->segments.empty(); }

std::vector<std::string> Path::scope() const {
  std::vector<std::string> names;
  if (reads_root(*syntax_)) return names;
  for (const PathSegment& segment : syntax_->segments) {
    if (!segment.is_single() || segment.type != Type::names) break;
    names.push_back(segment.names.front());
  }
  return names;
}

std::optional<Path::StreamPlan> Path::stream_plan() const {
  if (reads_root(*syntax_)) return std::nullopt;
  std::vector<StreamPlan::Selector> selectors;
  auto segment = syntax_->segments.begin();
  for (; segment != syntax_->segments.end() && segment->is_single(); ++segment) {
    if (segment->type == Type::names) {
      selectors.push_back({.name = segment->names.front()});
    } else if (segment->indices.front() >= 0) {
      selectors.push_back({.index = static_cast<std::uint64_t>(segment->indices.front())});
    } else {
      return std::nullopt;
    }
  }
  PathSyntax rest{.segments = {segment, syntax_->segments.end()}};
  StreamPlan::Items items = StreamPlan::Items::elements;
  if (!rest.segments.empty()) {
    // An array has no names, so a deep scan for one finds in it just what it finds in its elements.
    const bool takes_each = segment->is_deep ? segment->type == Type::names
                                             : segment->type == Type::wildcard || segment->type == Type::filter;
    if (!takes_each) return std::nullopt;
    items = segment->type == Type::wildcard && rest.segments.size() == 1 ? StreamPlan::Items::all
                                                                         : StreamPlan::Items::selected;
  }
  return StreamPlan{std::move(selectors), items, Path(std::move(rest))};
}

}  // namespace sluice::json
