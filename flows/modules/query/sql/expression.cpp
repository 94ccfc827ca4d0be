#include <algorithm>

#include <sluice/flows/modules/query/sql/expression.hpp>

namespace sluice::query_module::sql {

NodePtr Node::of_field(const records::Schema& schema, std::size_t index) {
  const records::Type& type = schema.fields()[index].type;
  const auto node = std::make_shared<Node>();
  node->kind = Kind::field;
  node->field = index;
  node->is_choice = type.kind == records::TypeKind::choice;
  node->has_numbers = std::ranges::any_of(
      type.items, [](const records::Type& item) { return records::kind_of(item.kind) == records::Kind::number; });
  return node;
}

NodePtr Node::of_literal(const records::Value& value) {
  const auto node = std::make_shared<Node>();
  node->value = node->arena.keep(value);
  return node;
}

void Evaluator::load(const records::Record& record) {
  if (arena_.held_bytes() > 0) arena_.clear();
  stack_.clear();
  places_.resize(schema_.fields().size());
  fields_ = record.fields;
  is_aligned_ = false;
}

const records::Value* Evaluator::find(std::size_t index) {
  const std::span<const records::Member> members = fields_.members();
  const std::size_t place = places_[index];
  if (place < members.size() && members[place].name == schema_.fields()[index].name) return &members[place].value;
  if (!std::exchange(is_aligned_, true)) schema_.align(fields_, aligned_);
  const records::Value* const found = aligned_[index];
  if (found == nullptr) return nullptr;
  const auto address = [](const records::Member& member) { return &member.value; };
  places_[index] = std::ranges::lower_bound(members, found, {}, address) - members.begin();
  return found;
}

records::Value Evaluator::field(const Node& node) {
  const records::Value* const found = find(node.field);
  if (found == nullptr) return {};
  // The type implies the Avro tag, except for a choice or a temporal value. A cell without a tag is faster.
  if (!node.is_choice && !found->is_temporal()) return found->with_avro_tag(records::AvroTag::none);
  // In any format, text that spells a number is sorted among the numbers of its column.
  const bool is_among_numbers =
      node.has_numbers && found->compared_as() == records::Kind::string && records::DecimalNumber::parse(found->text());
  return is_among_numbers ? found->with_compared_as(records::Kind::number) : *found;
}

records::Value Evaluator::call(const Node& node) {
  const std::size_t first = stack_.size();
  for (const NodePtr& operand : node.operands) stack_.push_back(evaluate(*operand));
  const records::Value result = (*node.operation)({std::span(stack_).subspan(first), arena_, formats_});
  stack_.resize(first);
  steps_ += node.operands.size() + result.text().size();
  return result;
}

records::Value Evaluator::connect(const Node& node, bool deciding) {
  records::Value result = records::Value::boolean(!deciding);
  for (const NodePtr& operand : node.operands) {
    const records::Value truth = evaluate(*operand);
    if (truth.is_null()) {
      result = {};
    } else if (truth.is_true() == deciding) {
      return truth;
    }
  }
  return result;
}

records::Value Evaluator::compute(const Node& node) {
  std::span<const NodePtr> rest = node.operands;
  switch (node.kind) {
    case Node::Kind::call:
      return call(node);
    case Node::Kind::all:
    case Node::Kind::any:
      return connect(node, node.kind == Node::Kind::any);
    case Node::Kind::choose:
      for (; rest.size() > 1; rest = rest.subspan(2)) {
        if (evaluate(*rest[0]).is_true()) return evaluate(*rest[1]);
      }
      return rest.empty() ? records::Value() : evaluate(*rest[0]);
    case Node::Kind::coalesce:
      for (const NodePtr& operand : rest) {
        if (const records::Value value = evaluate(*operand); !value.is_null()) return value;
      }
      return {};
    default:
      return node.value;
  }
}

}  // namespace sluice::query_module::sql
