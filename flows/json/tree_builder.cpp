#include <algorithm>

#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/json/token_list.hpp>
#include <sluice/flows/json/tree_builder.hpp>
#include <sluice/flows/json/value_pool.hpp>

namespace sluice::json {
namespace {

constexpr std::size_t usual_members = 4;
constexpr std::size_t usual_depth = 8;

void build(const Token& token, const Projection* wanted, Value& place, ValuePool& pool) {
  pool.make(place, token.kind, token.text());
  if (!token.is_container()) return;
  if (wanted != nullptr && wanted->keeps_all()) wanted = nullptr;
  if (Object* members = place.object()) {
    members->reserve(usual_members);
    token.each([&](const Token& member) {
      const Projection* part = wanted != nullptr ? wanted->member(member.name()) : nullptr;
      if (wanted == nullptr || part != nullptr) build(member, part, pool.member(*members, member.name()), pool);
    });
  } else if (wanted == nullptr) {
    token.each([&](const Token& element) { build(element, nullptr, place.array()->emplace_back(), pool); });
  }
}

}  // namespace

Value build_tree(const Token& value, const Projection* projection) {
  Value tree;
  build(value, projection, tree, ValuePool::of_this_thread());
  return tree;
}

void Projection::keep(std::span<const std::string> names) {
  Projection* part = this;
  for (const std::string& name : names) {
    const auto known = std::ranges::find(part->members_, name, &Projection::name_);
    part = known != part->members_.end() ? &*known : &part->members_.emplace_back();
    part->name_ = name;
  }
  part->keeps_all_ = true;
}

const Projection* Projection::member(std::string_view name) const {
  for (const Projection& member : members_) {
    if (is_same_text(member.name_, name)) return &member;
  }
  return nullptr;
}

Value* TreeBuilder::place() {
  if (skipped_levels_ > 0) return nullptr;
  if (levels_.empty()) return next_;
  const Level& level = levels_.back();
  Array* elements = level.container->array();
  if (elements == nullptr) return next_;
  if (level.wanted != nullptr) return nullptr;
  budget_.spend(sizeof(Value));
  wanted_ = nullptr;
  return &elements->emplace_back();
}

void TreeBuilder::open(Kind container) {
  Value* value = place();
  if (value == nullptr) {
    ++skipped_levels_;
    return;
  }
  *value = container == Kind::array ? Value(Array()) : Value(Object());
  levels_.reserve(usual_depth);
  levels_.push_back({value, wanted_});
}

void TreeBuilder::close(Kind /*container*/) {
  if (skipped_levels_ > 0) {
    --skipped_levels_;
  } else {
    levels_.pop_back();
  }
}

void TreeBuilder::key(std::string_view name) {
  if (skipped_levels_ > 0) return;
  const Level& level = levels_.back();
  wanted_ = nullptr;
  if (level.wanted != nullptr) {
    const Projection* member = level.wanted->member(name);
    next_ = nullptr;
    if (member == nullptr) return;
    wanted_ = narrow(member);
  }
  budget_.spend(sizeof(Member) + name.size());
  Object& members = *level.container->object();
  members.reserve(usual_members);
  next_ = &members[name];
}

void TreeBuilder::scalar(Kind kind, std::string_view text) {
  Value* value = place();
  if (value == nullptr) return;
  budget_.spend(text.size());
  if (kind == Kind::string) {
    *value = Value::string(std::string(text));
  } else if (kind == Kind::number) {
    *value = Value::number(std::string(text));
  } else {
    *value = kind == Kind::null ? Value() : Value::boolean(text == "true");
  }
}

}  // namespace sluice::json
