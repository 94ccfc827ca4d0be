#include <algorithm>
#include <deque>
#include <optional>
#include <unordered_map>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/records/path/schema_editor.hpp>
#include <sluice/flows/records/path/syntax.hpp>

namespace sluice::records {
namespace {

using path::Node;
using Form = Node::Form;
using Steps = std::span<const Node>;

/// A named record may be used in many places of a schema, and is entered at each.
constexpr std::size_t max_visits = 20 * max_fields;

bool is_filter(const Node& step) { return step.form == Form::filter; }

/// The steps that a step consists of: `['a', 'b']` has two.
Steps alternatives_of(const Node& step) { return step.form == Form::union_of ? Steps(step.operands) : Steps(&step, 1); }

bool selects_field(const Node& step, const Schema& record, std::size_t index) {
  return std::ranges::any_of(alternatives_of(step), [&](const Node& one) {
    return one.form != Form::range && (!one.text || record.find(*one.text) == index);
  });
}

/// `kind` is `array` or `map`.
bool selects_items(const Node& step, TypeKind kind) {
  return std::ranges::any_of(alternatives_of(step), [&](const Node& one) {
    return one.form == Form::everything || (one.form == Form::range) == (kind == TypeKind::array);
  });
}

bool selects_all_items(const Node& step) {
  return std::ranges::any_of(alternatives_of(step), [](const Node& one) {
    return one.form == Form::range ? one.first == 0 && one.last == -1 : !one.text;
  });
}

std::vector<Field> with_distinct_names(std::vector<Field> fields) {
  std::vector<Field> distinct;
  std::unordered_map<std::string, std::size_t> indexes;
  for (Field& field : fields) {
    const auto [entry, is_new] = indexes.try_emplace(field.name, distinct.size());
    if (is_new) {
      distinct.push_back(std::move(field));
    } else {
      Field& earlier = distinct[entry->second];
      earlier.type = merge(earlier.type, field.type);
    }
  }
  return distinct;
}

Schema::Label edited_label(const Schema& record) {
  Schema::Label label = record.label();
  label.avro_text.clear();
  return label;
}

}  // namespace

class SchemaEditor::Walk {
 public:
  /// Holds records that refer to one another, and so cannot own one another.
  using RecordStore = std::deque<std::optional<Schema>>;

  /// With a store, a final `//` makes each recursive reference lead to the edited record, and not to the old one.
  explicit Walk(SchemaEditor& editor, RecordStore* store = nullptr) : editor_(editor), store_(store) {}

  /// Whether it has removed, renamed or loosened a field, and has left a recursive reference as it was.
  bool needs_store() const { return has_changed_field_ && has_met_recursion_; }

  void follow(Type& type, Steps steps, bool is_certain) {
    if (++visits_ > max_visits) throw Error("the RecordPath leads to too many places in the schema");
    if (steps.empty()) {
      ++selected_;
      editor_.edit_type(type, {is_certain, holders_});
    } else if (is_filter(steps.front())) {
      follow(type, steps.subspan(1), false);
    } else if (type.kind == TypeKind::choice) {
      for (Type& option : type.items) follow(option, steps, is_certain);
    } else if (type.kind == TypeKind::record) {
      enter_record(type.record, steps, is_certain);
    } else if (!type.items.empty()) {
      const Node& step = steps.front();
      if (step.form == Form::descendant) follow(type.items.front(), steps, is_certain);
      if (selects_items(step, type.kind)) {
        follow(type.items.front(), steps.subspan(1), is_certain && selects_all_items(step));
      }
    }
  }

 private:
  /// An enclosing record that a final `//` is editing.
  struct OpenRecord {
    const Schema* old;
    const Schema* edited;  ///< has no fields yet
  };

  void enter_record(SchemaPtr& record, Steps steps, bool is_certain) {
    const bool descends = steps.front().form == Form::descendant;
    if (descends && store_ != nullptr && std::ranges::all_of(steps.subspan(1), is_filter)) {
      return enter_recursive_record(record, steps, is_certain);
    }
    if (descends && std::ranges::count(holders_, record.get(), &Holder::record) > 0) {
      has_met_recursion_ = true;
    } else if (std::optional<std::vector<Field>> fields = edited_fields(record, steps, is_certain)) {
      record = std::make_shared<Schema>(std::move(*fields), edited_label(*record));
    }
  }

  void enter_recursive_record(SchemaPtr& record, Steps steps, bool is_certain) {
    if (const auto open = std::ranges::find(open_, record.get(), &OpenRecord::old); open != open_.end()) {
      record = SchemaPtr(SchemaPtr(), open->edited);
      ++selected_;
      return;
    }
    std::optional<Schema>& edited = store_->emplace_back();
    open_.push_back({record.get(), &edited.emplace(std::vector<Field>())});
    std::optional<std::vector<Field>> fields = edited_fields(record, steps, is_certain);
    open_.pop_back();
    if (fields) record = SchemaPtr(SchemaPtr(), &edited.emplace(std::move(*fields), edited_label(*record)));
  }

  /// Nothing if the steps select nothing within the record.
  std::optional<std::vector<Field>> edited_fields(const SchemaPtr& record, Steps steps, bool is_certain) {
    const bool descends = steps.front().form == Form::descendant;
    const Steps rest = steps.subspan(1);
    const std::size_t selected_before = selected_;
    std::vector<Field> fields;
    fields.reserve(record->fields().size());
    for (std::size_t index = 0; index < record->fields().size(); ++index) {
      Field field = record->fields()[index];
      holders_.push_back({record.get(), &record->fields()[index]});
      if (descends) follow(field.type, steps, is_certain);
      const bool is_selected = selects_field(steps.front(), *record, index);
      if (is_selected) follow(field.type, rest, is_certain);
      if (is_selected && std::ranges::all_of(rest, is_filter)) {
        std::vector<Field> edited = editor_.edit_field(std::move(field), {is_certain && rest.empty(), holders_});
        const Field& old = record->fields()[index];
        has_changed_field_ = has_changed_field_ || edited.size() != 1 || edited.front().name != old.name ||
                             edited.front().type.is_nullable != old.type.is_nullable;
        std::ranges::move(edited, std::back_inserter(fields));
      } else {
        fields.push_back(std::move(field));
      }
      holders_.pop_back();
    }
    if (selected_ == selected_before) return std::nullopt;
    return with_distinct_names(std::move(fields));
  }

  SchemaEditor& editor_;
  RecordStore* store_;
  std::vector<OpenRecord> open_;
  bool has_changed_field_ = false;
  bool has_met_recursion_ = false;
  std::vector<Holder> holders_;
  std::size_t selected_ = 0;
  std::size_t visits_ = 0;
};

SchemaPtr SchemaEditor::apply(const RecordPath& path, const SchemaPtr& schema) {
  const Node& syntax = path.syntax();
  if (syntax.form != Form::absolute && syntax.form != Form::relative) return nullptr;
  if (std::ranges::count(syntax.operands, Form::parent, &Node::form) > 0) return nullptr;
  Type type{.kind = TypeKind::record, .record = schema};
  Walk walk(*this);
  walk.follow(type, syntax.operands, true);
  if (!walk.needs_store()) return type.record;

  const auto owner = std::make_shared<std::pair<Walk::RecordStore, Type>>();
  auto& [store, root] = *owner;
  root = {.kind = TypeKind::record, .record = schema};
  Walk(*this, &store).follow(root, syntax.operands, true);
  return {owner, root.record.get()};
}

}  // namespace sluice::records
