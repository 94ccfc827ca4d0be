#include <algorithm>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/path/evaluation.hpp>

namespace sluice::records {

const Match* PathSubject::root() const {
  Match& root = arena_.make<Match>(1).front();
  root.value = fields_;
  root.type = type_;
  root.name = "root";
  root.position = Match::Position::root;
  return &root;
}

// Adding a field moves its neighbours, so a match knows its place by indexes and not by an address.
Value* PathSubject::locate(const Match& match) const {
  if (match.position == Match::Position::root) return &fields_;
  const Value* const parent = match.parent != nullptr ? locate(*match.parent) : nullptr;
  if (parent == nullptr) return nullptr;
  if (match.position == Match::Position::element) {
    return match.index < parent->elements().size() ? &parent->elements()[match.index] : nullptr;
  }
  const std::span<Member> members = parent->members();
  const bool is_in_place = match.index < members.size() && members[match.index].name == match.name;
  return is_in_place ? &members[match.index].value : parent->find(match.name);
}

void PathSubject::assign(const Match& match, const Value& value) const {
  if (match.position == Match::Position::nowhere) {
    throw Error("the RecordPath to set gives a computed value or a single byte: it must lead to a field or an element");
  }
  const Value copy = arena_.keep(value);
  if (Value* const place = locate(match)) {
    *place = copy;
  } else if (match.position == Match::Position::member) {
    Value* const parent = locate(*match.parent);
    if (parent != nullptr && parent->kind() == Kind::object) arena_.set(*parent, match.name, copy);
  }
}

RecordPath::RecordPath(std::string_view source, std::span<const std::string> texts)
    : node_(std::make_shared<path::Node>(path::parse(source, texts))) {}

Matches RecordPath::find(const PathSubject& subject, const Match* here) const {
  const Match* const root = subject.root();
  return path::Context{root, here != nullptr ? here : root, subject.arena()}.evaluate(*node_);
}

Matches RecordPath::find_with_nulls(const PathSubject& subject) const {
  const Match* const root = subject.root();
  return path::Context{root, root, subject.arena(), true}.evaluate(*node_);
}

bool RecordPath::is_root() const { return node_->form == path::Node::Form::absolute && node_->operands.empty(); }

std::optional<std::string> RecordPath::top_field() const {
  using Form = path::Node::Form;
  const std::vector<path::Node>& steps = node_->operands;
  const auto leads_down = [](const path::Node& step) {
    return step.form == Form::child || step.form == Form::range || step.form == Form::everything;
  };
  if (node_->form != Form::absolute || steps.empty() || !std::ranges::all_of(steps, leads_down)) return std::nullopt;
  return steps.front().form == Form::child ? steps.front().text : std::nullopt;
}

}  // namespace sluice::records
