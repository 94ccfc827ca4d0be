#include <algorithm>

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/records/cell_syntax.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/path/evaluation.hpp>
#include <sluice/flows/records/path/number_order.hpp>

namespace sluice::records::path {
namespace {

using Form = Node::Form;

const Type* own_type(const Match& match) {
  return match.type != nullptr ? option_for(*match.type, match.value) : nullptr;
}

/// It is quick if the field is the one at `guess`.
const Type* member_type(const Type* type, std::string_view name, std::size_t guess) {
  if (type == nullptr) return nullptr;
  if (type->kind == TypeKind::map) return &type->items.front();
  const std::optional<std::size_t> index = type->record ? type->record->find(name, guess) : std::nullopt;
  return index ? &type->record->fields()[*index].type : nullptr;
}

/// The schema's own name for the field that has this name or alias. A record may hold it under either.
std::string_view field_name(const Type* type, std::string_view name) {
  const std::optional<std::size_t> index = type != nullptr && type->record ? type->record->find(name) : std::nullopt;
  return index ? std::string_view(type->record->fields()[*index].name) : name;
}

/// Applies one step to a match, and collects what it leads to.
class StepApplier {
 public:
  StepApplier(const Context& context, Matches& out) : context_(context), out_(out) {}

  void take(const Node& step, const Match& from) {
    switch (step.form) {
      case Form::child:
        return step.text ? named(from, *step.text) : members(from);
      case Form::descendant:
        return descend(from, step.text);
      case Form::parent:
        if (from.parent != nullptr) out_.push_back(from.parent);
        return;
      case Form::everything:
        members(from);
        return elements(from, 0, -1);
      case Form::range:
        return elements(from, step.first, step.last);
      case Form::union_of:
        for (const Node& one : step.operands) take(one, from);
        return;
      default:
        check_interruption();
        if (Context{context_.root, &from, context_.arena}.holds(step.operands.front())) out_.push_back(&from);
    }
  }

 private:
  bool is_selectable(const Value& value) const { return context_.selects_nulls || !value.is_null(); }

  const Match* member(const Match& from, const Type* type, std::size_t index) const {
    const auto& [name, value] = from.value.members()[index];
    return member(from, value, member_type(type, name, index), name, index);
  }

  /// It is filled in place, which is much faster than a copy of what has just been written.
  const Match* member(const Match& from, const Value& value, const Type* own, std::string_view name,
                      std::size_t index) const {
    Match& match = context_.arena.make<Match>(1).front();
    match.value = value;
    match.type = own;
    match.parent = &from;
    match.name = name;
    match.index = index;
    match.position = Match::Position::member;
    return &match;
  }

  const Match* element(const Match& from, const Type* type, std::size_t index) const {
    if (from.value.kind() == Kind::bytes) {
      const Value byte = context_.arena.integer(static_cast<std::int8_t>(from.value.text()[index]));
      return context_.keep({byte, nullptr, &from, from.name, index, Match::Position::nowhere});
    }
    const Type* const item = type != nullptr && type->kind == TypeKind::array ? &type->items.front() : nullptr;
    return context_.keep({from.value.elements()[index], item, &from, from.name, index, Match::Position::element});
  }

  void named(const Match& from, std::string_view name) {
    const std::span<const Member> all = from.value.members();
    const Type* const type = own_type(from);
    auto found = std::ranges::find_if(all, [&](const Member& one) { return is_same_text(one.name, name); });
    // A name that the schema lacks is no alias, and has none.
    const bool is_known = found != all.end() || type == nullptr || !type->record || type->record->find(name);
    if (found == all.end() && type != nullptr && is_known) {
      name = field_name(type, name);
      found = std::ranges::find_if(all, [&](const Member& one) { return field_name(type, one.name) == name; });
    }
    if (found != all.end()) return out_.push_back(member(from, type, found - all.begin()));
    const Type* const missing_type = is_known ? member_type(type, name, SIZE_MAX) : nullptr;
    out_.push_back(member(from, {}, missing_type, name, SIZE_MAX));
  }

  void members(const Match& from) {
    const Type* const type = own_type(from);
    for (std::size_t index = 0; index < from.value.members().size(); ++index) {
      if (is_selectable(from.value.members()[index].value)) out_.push_back(member(from, type, index));
    }
  }

  void elements(const Match& from, std::int64_t first, std::int64_t last) {
    const std::int64_t size =
        from.value.kind() == Kind::bytes ? std::ssize(from.value.text()) : std::ssize(from.value.elements());
    const Type* const type = own_type(from);
    first = std::max<std::int64_t>(first < 0 ? size + first : first, 0);
    last = std::min(last < 0 ? size + last : last, size - 1);
    for (std::int64_t index = first; index <= last; ++index) out_.push_back(element(from, type, index));
  }

  void descend(const Match& from, const std::optional<std::string>& name) {
    const Type* const type = own_type(from);
    for (std::size_t index = 0; index < from.value.members().size(); ++index) {
      const Match* const child = member(from, type, index);
      if (is_selectable(child->value) && (!name || field_name(type, child->name) == field_name(type, *name)))
        out_.push_back(child);
      if (child->value.is_container()) descend(*child, name);
    }
    for (std::size_t index = 0; index < from.value.elements().size(); ++index) {
      descend(*element(from, type, index), name);
    }
  }

  const Context& context_;
  Matches& out_;
};

Matches walk(const Node& node, const Context& context) {
  Matches matches{node.form == Form::absolute ? context.root : context.here};
  Matches next;
  for (const Node& step : node.operands) {
    if (matches.size() == 1) {
      const Match& only = *matches.front();
      matches.clear();
      StepApplier(context, matches).take(step, only);
      continue;
    }
    next.clear();
    for (const Match* match : matches) StepApplier(context, next).take(step, *match);
    matches.swap(next);
  }
  return matches;
}

/// A value's text, where a cell such as `08` or `True` is `8` or `true`.
std::string_view plain_text(const Value& value, const Context& context) {
  if (value.kind() != Kind::string || value.compared_as() != Kind::number)
    return context.text(with_plain_boolean(value));
  std::string buffer;
  const std::string_view digits = with_decimal_point(value.text(), buffer);
  if (syntax_of(digits) != CellSyntax::number) return value.text();
  return context.arena.keep(DecimalNumber::parse(digits).value_or(DecimalNumber()).plain());
}

bool compare(std::string_view sign, const Value& one, const Value& other, const Context& context) {
  if (one.is_null()) return false;
  const std::string_view left = plain_text(one, context);
  const std::string_view right = plain_text(other, context);
  if (sign == "=" || sign == "!=") {
    const bool are_numbers = one.kind() == Kind::number && other.kind() == Kind::number;
    const bool is_same_text = left == right || (one.has_text() && other.has_text() && one.text() == other.text());
    return (is_same_text || (are_numbers && std::is_eq(compare_numbers(left, right)))) == (sign == "=");
  }
  const std::partial_ordering order = compare_numbers(left, right);
  if (std::is_eq(order)) return sign.ends_with('=');
  return sign.starts_with('<') ? std::is_lt(order) : std::is_gt(order);
}

Matches call(const Node& node, const Context& context) {
  if (node.function->gather != nullptr) return node.function->gather(node, context);
  Matches matches = context.evaluate(node.operands.front());
  if (node.function->role == Function::Role::skips_nulls) {
    std::erase_if(matches, [](const Match* match) { return match->value.is_null(); });
  }
  for (const Match*& match : matches) {
    Match result = *match;
    result.value = node.function->map(match->value, node, context);
    match = context.keep(result);
  }
  return matches;
}

/// A boolean for each value on the left, or none at all if the right has only nulls.
Matches compare_each(const Node& node, const Context& context) {
  const Matches right = context.evaluate(node.operands.back());
  const auto other = std::ranges::find_if(right, [](const Match* match) { return !match->value.is_null(); });
  if (other == right.end()) return {};
  Matches matches = context.evaluate(node.operands.front());
  for (const Match*& match : matches) {
    match = context.keep({.value = Value::boolean(compare(*node.text, match->value, (*other)->value, context))});
  }
  return matches;
}

}  // namespace

Matches Context::evaluate(const Node& node) const {
  if (node.form == Form::call) return call(node, *this);
  if (node.form == Form::absolute || node.form == Form::relative) return walk(node, *this);
  return node.form == Form::comparison ? compare_each(node, *this) : only(value(node));
}

bool Context::holds(const Node& condition) const {
  return std::ranges::any_of(evaluate(condition), [](const Match* match) { return match->value.is_true(); });
}

Value Context::value(const Node& node) const {
  if (node.text && node.form == Form::text) return Value::string(*node.text);
  if (node.text && node.form == Form::number) return Value::number(*node.text);
  const Matches matches = evaluate(node);
  return matches.empty() ? Value() : matches.front()->value;
}

std::string_view Context::text(const Value& value) const {
  if (value.has_text() && value.kind() != Kind::bytes) return value.text();
  std::string buffer;
  return arena.keep(to_text(value, {}, buffer));
}

const Match* Context::keep(const Match& match) const { return &(arena.make<Match>(1).front() = match); }

}  // namespace sluice::records::path
