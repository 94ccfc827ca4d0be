#include <algorithm>
#include <iterator>

#include <sluice/flows/modules/standard/cache/record_key.hpp>

namespace sluice::standard_module {

using records::Kind;
using records::Member;
using records::Value;

RecordKey::RecordKey(const std::vector<records::RecordPathProperty>& properties, const FlowFile& flowfile,
                     records::SchemaPtr schema)
    : properties_(properties),
      paths_(records::record_paths_of(properties, flowfile)),
      type_(records::record_type(std::move(schema))) {}

std::string_view RecordKey::of(records::Record& record) {
  key_.clear();
  if (paths_.empty()) add_members(record.fields);
  for (std::size_t index = 0; index < paths_.size(); ++index) {
    if (index > 0) key_ += '~';
    add_text(properties_[index].name());
    key_ += '~';
    const records::Matches matches = paths_[index].find({record.fields, &type_, record.arena});
    if (matches.empty()) add_value({});
    for (std::size_t at = 0; at < matches.size(); ++at) {
      if (at > 0) key_ += "\\,";
      add_value(matches[at]->value);
    }
  }
  return key_;
}

void RecordKey::add_text(std::string_view text) {
  const auto is_special = [](char letter) { return letter == '~' || letter == '\\'; };
  if (std::ranges::none_of(text, is_special)) {
    key_ += text;
    return;
  }
  for (const char letter : text) {
    if (is_special(letter)) key_ += '\\';
    key_ += letter;
  }
}

// A scalar's kind is left out, because inference may make the same cell a number in one file and a string in another.
void RecordKey::add_value(const Value& value) {
  if (value.has_text()) return add_text(value.text());
  if (value.is_null()) {
    key_ += "\\N";
  } else if (value.is_temporal()) {
    fmt::format_to(std::back_inserter(key_), "\\T{}.{}", value.instant().seconds, value.instant().nanos);
  } else if (value.kind() == Kind::array) {
    key_ += "\\[";
    for (const Value& element : value.elements()) {
      add_value(element);
      key_ += '~';
    }
    key_ += "\\]";
  } else {
    key_ += "\\{";
    add_members(value);
    key_ += "\\}";
  }
}

void RecordKey::add_members(const Value& object) {
  const std::size_t first = sorted_.size();
  for (const Member& member : object.members()) {
    if (!member.value.is_null()) sorted_.push_back(&member);
  }
  std::ranges::sort(std::span(sorted_).subspan(first), {}, &Member::name);
  for (std::size_t index = first; index < sorted_.size(); ++index) {
    if (index > first) key_ += '~';
    add_text(sorted_[index]->name);
    key_ += '~';
    add_value(sorted_[index]->value);
  }
  sorted_.resize(first);
}

}  // namespace sluice::standard_module
