#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/json/path_evaluation.hpp>

namespace sluice::json {
namespace {

using Type = PathSegment::Type;

/// A negative index counts from the end.
const Value* element_at(const Array& elements, std::int64_t index) {
  if (index < 0) index += std::ssize(elements);
  return index >= 0 && index < std::ssize(elements) ? &elements[index] : nullptr;
}

}  // namespace

const Value* follow(const PathSegment& segment, const Value& value) {
  if (segment.type == Type::names) return value.find(segment.names.front());
  return value.array() != nullptr ? element_at(*value.array(), segment.indices.front()) : nullptr;
}

PathResult PathEvaluation::evaluate(const PathSyntax& path, const Value& start, Purpose purpose) {
  Walk state{purpose};
  walk(path.segments, start, true, state);
  if (state.has_failed) return {};
  PathResult& found = state.found;
  found.is_list_ = purpose == Purpose::editing || !path.is_definite();
  if (!found.is_list_ && !found.list_.empty()) found.one_ = found.list_.back();
  return std::move(found);
}

void PathEvaluation::visit(std::uint64_t count) {
  check_interruption();
  visits_ += count;
  if (visits_ > max_visits) throw Error("the path visits more than {} values: use fewer deep scans", max_visits);
}

const Value& PathEvaluation::keep(Value value, PathResult& found) {
  // Only containers are counted: a scalar is either freed soon, or costs about as much as its entry in the list.
  if (value.is_container() || value.is_string()) budget_.spend(value.memory_bytes());
  return found.made_.emplace_back(std::move(value));
}

void PathEvaluation::walk(Segments segments, const Value& value, bool is_definite, Walk& state) {
  if (segments.empty()) {
    visit();
    if (!is_definite) budget_.spend(sizeof(Value));
    state.found.list_.push_back(&value);
  } else if (segments.front().is_deep) {
    scan(segments, value, state);
  } else {
    apply(segments, value, is_definite, state);
  }
}

void PathEvaluation::scan(Segments segments, const Value& top, Walk& state) {
  const PathSegment& segment = segments.front();
  const auto suits = [&](const Value& value) {
    if (segment.type == Type::filter) return accepts(segment.conditions.front(), value);
    if (segments.size() > 1 && segment.names.size() > 1) return true;
    return std::ranges::all_of(segment.names, [&](const std::string& name) { return value.find(name) != nullptr; });
  };
  // No recursion, since each scan in the path could take stack for each level of the document.
  for (std::vector<const Value*> pending{&top}; !pending.empty();) {
    const Value& value = *pending.back();
    pending.pop_back();
    if (!value.is_container()) continue;
    visit(value.size());
    if (suits(value)) apply(segments, value, false, state);
    const std::ptrdiff_t older = std::ssize(pending);
    value.each([&](const Value& item) {
      if (item.is_container()) pending.push_back(&item);
    });
    std::reverse(pending.begin() + older, pending.end());
  }
}

void PathEvaluation::apply(Segments segments, const Value& value, bool is_definite, Walk& state) {
  visit();
  const PathSegment& segment = segments.front();
  switch (segment.type) {
    case Type::names:
      if (value.object() != nullptr) return apply_names(segments, *value.object(), is_definite, state);
      break;
    case Type::indices:
    case Type::slice:
      if (value.array() != nullptr) return apply_positions(segments, *value.array(), is_definite, state);
      break;
    case Type::wildcard:
      return value.each([&](const Value& item) { walk(segments.subspan(1), item, false, state); });
    case Type::filter:
      return apply_filter(segments, value, is_definite, state);
    case Type::function:
      return walk(segments.subspan(1), keep(call(segment, value), state.found), is_definite, state);
  }
  state.has_failed |= is_definite;
}

void PathEvaluation::apply_names(Segments segments, const Object& members, bool is_definite, Walk& state) {
  const std::vector<std::string>& names = segments.front().names;
  const Segments rest = segments.subspan(1);
  const bool merges = names.size() > 1 && rest.empty() && state.purpose != Purpose::editing;
  Object merged;
  visit(names.size());
  for (const std::string& name : names) {
    const Value* member = members.find(name);
    if (member == nullptr) {
      state.has_failed |= state.purpose == Purpose::testing || (is_definite && names.size() == 1);
    } else if (merges) {
      merged[name] = *member;
    } else {
      walk(rest, *member, is_definite && names.size() == 1, state);
    }
  }
  if (merges) walk(rest, keep(Value(std::move(merged)), state.found), is_definite, state);
}

void PathEvaluation::apply_positions(Segments segments, const Array& elements, bool is_definite, Walk& state) {
  const PathSegment& segment = segments.front();
  const auto take = [&](std::int64_t index) {
    visit();
    if (const Value* element = element_at(elements, index)) {
      walk(segments.subspan(1), *element, is_definite && segment.is_single(), state);
    }
  };
  if (segment.type == Type::indices) {
    for (const std::int64_t index : segment.indices) take(index);
    return;
  }
  // As in Jayway's JsonPath, a slice with both ends counts from one to the other as they are written.
  const std::int64_t size = std::ssize(elements);
  std::int64_t from = std::max(segment.from.value_or(0), -size);
  std::int64_t to = std::min(segment.to.value_or(size), size);
  if (!segment.to && from < 0) from += size;
  if (!segment.from && to < 0) to += size;
  for (std::int64_t index = from; index < to; ++index) take(index);
}

void PathEvaluation::apply_filter(Segments segments, const Value& value, bool is_definite, Walk& state) {
  const auto test = [&](const Value& candidate) {
    if (accepts(segments.front().conditions.front(), candidate)) walk(segments.subspan(1), candidate, false, state);
  };
  if (value.array() != nullptr) {
    value.each(test);
  } else if (value.object() != nullptr) {
    test(value);
  } else if (is_definite) {
    throw Error("a filter needs an array or an object, and the path leads to {}", describe(value.kind()));
  }
}

const Value* PathEvaluation::resolve(const Operand& operand, const Value& current, PathResult& holder) {
  if (!operand.path) return &operand.literal;
  const PathSyntax& path = *operand.path;
  if (std::ranges::all_of(path.segments, &PathSegment::is_single)) {
    const Value* value = path.is_relative ? &current : &document_;
    for (auto segment = path.segments.begin(); value != nullptr && segment != path.segments.end(); ++segment) {
      value = follow(*segment, *value);
    }
    return value;
  }
  if (const auto known = known_.find(&path); known != known_.end()) return known->second.one();

  PathResult found = evaluate(path, path.is_relative ? current : document_);
  if (found.is_list_) found.one_ = &keep(found.value(), found);
  PathResult& kept = path.is_relative ? holder : known_[&path];
  kept = std::move(found);
  return kept.one();
}

}  // namespace sluice::json
