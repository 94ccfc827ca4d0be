#include <algorithm>

#include <sluice/flows/modules/json/flattening.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

using json::Kind;
using Arrays = FlatNames::Arrays;

constexpr std::size_t nowhere = std::string_view::npos;

/// A name is written again for each value under it.
constexpr ByteSize max_name_size = kibibytes(64);

bool has_bracket(std::string_view key) {
  return std::ranges::any_of(key, [](char c) { return c == '[' || c == ']'; });
}

class Flattener {
 public:
  Flattener(json::Reader& reader, const FlatNames& names, json::JsonWriter& writer)
      : reader_(reader), names_(names), writer_(writer) {}

  /// For the document, and for each element of an array that is kept.
  void write_whole() {
    if (!is_flattened()) return write_kept();
    const Kind kind = reader_.kind();
    reader_.enter();
    if (!reader_.next()) return write_empty(kind);
    std::string name;
    writer_.begin_object();
    write_items(kind, name);
    writer_.end_object();
  }

 private:
  bool is_flattened() {
    if (reader_.kind() != Kind::array) return reader_.kind() == Kind::object;
    if (names_.arrays != Arrays::kept_if_scalars) return names_.arrays != Arrays::kept;
    const json::Reader::Position start = reader_.position();
    bool has_container = false;
    for (reader_.enter(); !has_container && reader_.next();) {
      has_container = reader_.kind() >= Kind::array;
      if (!has_container) reader_.skip();
    }
    reader_.seek(start);
    return has_container;
  }

  void write_kept() {
    if (reader_.kind() != Kind::array) return reader_.copy(writer_);
    writer_.begin_array();
    for (reader_.enter(); reader_.next();) write_whole();
    writer_.end_array();
  }

  void write_empty(Kind kind) {
    json::write(kind == Kind::array ? json::Value(json::Array()) : json::Value(json::Object()), writer_);
  }

  /// The reader is at the first of them.
  void write_items(Kind container, std::string& name) {
    const std::size_t outer_size = name.size();
    std::uint64_t index = 0;
    do {
      name.resize(outer_size);
      container == Kind::array ? append_index(name, index++) : append_key(name, reader_.key());
      if (name.size() > max_name_size.bytes) throw Error("a flat name would take more than {}", to_text(max_name_size));
      write_member(name);
    } while (reader_.next());
  }

  void write_member(std::string& name) {
    if (!is_flattened()) {
      writer_.key(name);
      return write_kept();
    }
    const Kind kind = reader_.kind();
    reader_.enter();
    if (reader_.next()) return write_items(kind, name);
    writer_.key(name);
    write_empty(kind);
  }

  void append_index(std::string& name, std::uint64_t index) const {
    name +=
        names_.arrays == Arrays::separated ? fmt::format("{}{}", names_.separator, index) : fmt::format("[{}]", index);
  }

  void append_key(std::string& name, std::string_view key) const {
    const bool has_separator = !names_.ignores_reserved && key.find(names_.separator) != nowhere;
    if (names_.arrays == Arrays::separated) {
      if (has_separator) throw Error("the name {} has the separator in it: choose another", quote(key));
    } else if (has_separator || key.empty() || (!names_.ignores_reserved && has_bracket(key))) {
      name.append("[\"").append(key).append("\"]");
      return;
    }
    if (!name.empty()) name += names_.separator;
    name += key;
  }

  json::Reader& reader_;
  const FlatNames& names_;
  json::JsonWriter& writer_;
};

struct NamePart {
  std::string_view key;
  std::optional<std::uint64_t> index;
};

std::optional<std::uint64_t> index_in(std::string_view text) {
  if (text.find_first_not_of("0123456789") != nowhere) return std::nullopt;
  return parse_integer(text);
}

/// Takes `["name"]` or `[0]` from the front of a name, if that is there.
std::optional<NamePart> take_bracketed(std::string_view& name) {
  if (!name.starts_with('[')) return std::nullopt;
  const bool is_quoted = name.starts_with("[\"");
  const std::size_t end = is_quoted ? name.find("\"]", 2) : name.find_first_of("[]", 1);
  if (end == nowhere) return std::nullopt;
  const NamePart part =
      is_quoted ? NamePart{name.substr(2, end - 2)} : NamePart{.index = index_in(trim(name.substr(1, end - 1)))};
  if (!is_quoted && (!part.index || name[end] != ']')) return std::nullopt;
  name.remove_prefix(end + (is_quoted ? 2 : 1));
  return part;
}

std::vector<NamePart> parts_of(std::string_view name, const FlatNames& names) {
  if (name.size() > max_name_size.bytes) throw Error("a flat name takes more than {}", to_text(max_name_size));
  const bool has_brackets = names.arrays != Arrays::separated;
  std::vector<NamePart> parts;
  while (!name.empty()) {
    if (name.starts_with(names.separator)) {
      name.remove_prefix(names.separator.size());
    } else if (const auto part = has_brackets ? take_bracketed(name) : std::nullopt) {
      parts.push_back(*part);
    } else {
      std::string_view key = name.substr(0, name.find(names.separator));
      if (has_brackets) key = key.substr(0, key.find_first_of("[]"));
      if (!key.empty()) parts.push_back({key, has_brackets ? std::nullopt : index_in(key)});
      name.remove_prefix(key.empty() ? 1 : key.size());
    }
  }
  return parts;
}

/// Returns the value that a flat name refers to, and creates any missing containers on the path to it.
json::Value& place_of(json::Value& top, std::string_view name, const std::vector<NamePart>& parts,
                      json::TreeBudget& budget) {
  json::Value* place = &top;
  for (const NamePart& part : parts) {
    if (place->is_null()) *place = part.index ? json::Value(json::Array()) : json::Value(json::Object());
    if (place->kind() != (part.index ? Kind::array : Kind::object)) {
      throw Error("the name {} leads through {}", quote(name), json::describe(place->kind()));
    }
    if (!part.index && place->find(part.key) == nullptr) budget.spend(sizeof(json::Member) + part.key.size());
    place = part.index ? &budget.extend_to(*place->array(), *part.index) : &(*place->object())[part.key];
  }
  if (!place->is_null()) throw Error("the name {} leads to a place that an earlier name has filled", quote(name));
  return *place;
}

void unflatten_tree(json::Value& value, const FlatNames& names, std::size_t depth, json::TreeBudget& budget) {
  if (value.array() != nullptr) {
    return value.each([&](json::Value& element) { unflatten_tree(element, names, depth + 1, budget); });
  }
  if (value.size() == 0) return;
  json::Value nested;
  for (json::Member& member : *value.object()) {
    const std::vector<NamePart> parts = parts_of(member.name, names);
    if (parts.empty()) throw Error("the name {} leads nowhere", quote(member.name));
    if (depth + parts.size() > json::max_depth) throw Error("it would nest more than {} levels deep", json::max_depth);
    if (member.value.array() != nullptr) unflatten_tree(member.value, names, depth + parts.size(), budget);
    place_of(nested, member.name, parts, budget) = std::move(member.value);
  }
  value = std::move(nested);
}

}  // namespace

void flatten(json::Reader& reader, const FlatNames& names, json::JsonWriter& writer) {
  Flattener(reader, names, writer).write_whole();
}

void unflatten(json::Reader& reader, const FlatNames& names, json::JsonWriter& writer) {
  if (reader.kind() == Kind::array) {
    writer.begin_array();
    for (reader.enter(); reader.next();) unflatten(reader, names, writer);
    return writer.end_array();
  }
  json::Value value = reader.read();
  json::TreeBudget budget;
  unflatten_tree(value, names, reader.depth(), budget);
  json::write(value, writer);
  json::recycle(value);
}

}  // namespace sluice::json_module
