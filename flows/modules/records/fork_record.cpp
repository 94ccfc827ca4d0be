#include <algorithm>
#include <ranges>

#include <sluice/flows/modules/records/match_place.hpp>
#include <sluice/flows/sdk/record_schema_editor.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto include_parents = "Include Parent Fields";

struct ForkSettings {
  std::vector<RecordPathProperty> paths;
  bool extracts;
  bool includes_parents;
  Relationship fork;
  Relationship original;
};

std::span<const Type> options_of(const Type& type) {
  return type.kind == TypeKind::choice ? std::span(type.items) : std::span(&type, 1);
}

/// Works out the schema of the records that are extracted from the selected arrays.
class ItemSchemaFinder final : public SchemaEditor {
 public:
  explicit ItemSchemaFinder(bool includes_parents) : includes_parents_(includes_parents) {}

  SchemaPtr schema() const { return schema_ ? schema_ : empty_schema(); }

 private:
  void edit_type(Type& type, const Selection& selection) override {
    for (const Type& array : options_of(type)) {
      if (array.kind != TypeKind::array) continue;
      for (const Type& item : options_of(array.items.front())) {
        if (item.kind != TypeKind::record) continue;
        const SchemaPtr own = includes_parents_ ? with_parents(item.record, selection.holders) : item.record;
        schema_ = schema_ ? merge(schema_, own) : own;
      }
    }
  }

  static SchemaPtr with_parents(SchemaPtr item, std::span<const Holder> holders) {
    for (const Holder& holder : std::views::reverse(holders)) {
      std::vector<Field> fields = item->fields();
      for (const Field& field : holder.record->fields()) {
        if (&field != holder.field && !item->find(field.name)) fields.push_back(field);
      }
      Schema::Label label = item->label();
      label.avro_text.clear();
      item = std::make_shared<Schema>(std::move(fields), std::move(label));
    }
    return item;
  }

  bool includes_parents_;
  SchemaPtr schema_;
};

SchemaPtr output_schema(const ForkSettings& settings, const std::vector<RecordPath>& paths, const SchemaPtr& input) {
  if (!settings.extracts) return input;
  ItemSchemaFinder finder(settings.includes_parents);
  for (const RecordPath& path : paths) finder.apply(path, input);
  return finder.schema();
}

class ForkTask final : public ReshapingTask {
 public:
  /// `stated` is the writer's own schema, or null.
  ForkTask(RecordContext& context, const ForkSettings& settings, const std::vector<RecordPath>& paths, SchemaPtr stated)
      : ReshapingTask(context, {{settings.fork, output_schema(settings, paths, context.source().schema())}}),
        settings_(settings),
        paths_(paths),
        type_(record_type(context.source().schema())),
        stated_(std::move(stated)) {}

  Relationship finish(FlowFile& flowfile, Step& step) override {
    FlowFile forked = step.clone(flowfile);
    const Relationship relationship = ReshapingTask::finish(forked, step);
    step.send(forked, relationship);
    return settings_.original;
  }

  /// For fork().
  ForkTask(RecordContext& context, const ForkTask& original)
      : ReshapingTask(context),
        settings_(original.settings_),
        paths_(original.paths_),
        type_(original.type_),
        stated_(original.stated_) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override { return std::make_unique<ForkTask>(context(), *this); }

  void reshape(Record& record) override {
    record.is_verbatim = false;
    for (const RecordPath& path : paths_) {
      for (const Match* array : path.find({record.fields, &type_, record.arena})) {
        if (array->value.elements().empty()) continue;
        settings_.extracts ? extract(*array) : split(*array, record);
      }
    }
  }

  /// As in NiFi, the array is left with its last element, and so it is in the copies that later arrays make.
  void split(const Match& array, const Record& record) {
    Value* const place = place_of(array);
    if (place == nullptr) throw Error("the RecordPath to split gives a computed value: it must lead to a field");
    for (Value& element : array.value.elements()) {
      *place = Value::array({&element, 1}).with_avro_tag(array.value.avro_tag());
      write(0, record);
    }
  }

  void extract(const Match& array) {
    inherited_.clear();
    for (const Match* step = &array; settings_.includes_parents && step->parent != nullptr; step = step->parent) {
      for (const Member& member : step->parent->value.members()) {
        if (stated_ ? stated_->find(member.name).has_value() : member.name != step->name) inherited_.push_back(member);
      }
    }
    for (const Value& element : array.value.elements()) {
      if (element.kind() != Kind::object) continue;
      members_.assign(element.members().begin(), element.members().end());
      for (const Member& member : inherited_) {
        const auto own = std::ranges::find(members_, member.name, &Member::name);
        if (own == members_.end()) {
          members_.push_back(member);
        } else if (own->value.is_null()) {
          own->value = member.value;
        }
      }
      item_.fields = Value::object(members_);
      ++item_.number;
      write(0, item_);
    }
  }

  const ForkSettings& settings_;
  std::vector<RecordPath> paths_;
  Type type_;
  SchemaPtr stated_;
  std::vector<Member> inherited_;  ///< the nearest parent's first
  std::vector<Member> members_;
  Record item_;
};

class ForkRecord final : public RecordProcessor {
 public:
  explicit ForkRecord(Setup& setup)
      : RecordProcessor(setup),
        settings_{RecordPathProperty::dynamic(setup), setup.text("Mode") == "extract", setup.boolean(include_parents),
                  setup.relationship("fork"), setup.relationship("original")} {
    if (settings_.includes_parents && !settings_.extracts) {
      setup.warn(include_parents, "it has no effect unless Mode is extract");
    }
  }

 private:
  bool allows_guessed_schema() const override { return true; }

  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    const FlowFile& flowfile = context.flowfile();
    return std::make_unique<ForkTask>(context, settings_, record_paths_of(settings_.paths, flowfile),
                                      writer().own_schema(flowfile));
  }

  ForkSettings settings_;
};

}  // namespace

Spec fork_record_spec() {
  return {
      .type = "ForkRecord",
      .summary = "Makes a record for each element of an array, such as one for each line of an order.",
      .details =
          "From `{\"id\": 1, \"lines\": [{\"sku\": \"a\"}, {\"sku\": \"b\"}]}` and the path `/lines`, `split` makes "
          "`{\"id\": 1, \"lines\": [{\"sku\": \"a\"}]}` and the same for `b`. `extract` makes `{\"sku\": \"a\"}`, or "
          "with the parent's fields `{\"sku\": \"a\", \"id\": 1}`. A record whose array is empty or missing makes "
          "none. If `split` finds several arrays in a record, those that it has split keep only their last element in "
          "the further copies.",
      .properties = {record_reader_property(),
                     record_writer_property(),
                     {.name = "Mode",
                      .summary = "`split` copies the record for each element. `extract` makes a record of each element "
                                 "that is one, and passes over the others.",
                      .type = PropertyType::choice,
                      .default_value = "split",
                      .choices = {{"extract", "Extract"}, {"split", "Split"}}},
                     {include_parents,
                      "For `extract`: adds the other fields of the records around the array. Where names are the same, "
                      "the innermost value that is not null is taken.",
                      PropertyType::boolean, "false"}},
      .dynamic_properties = PropertySpec{.name = "any name",
                                         .summary = "A [RecordPath](reference/record-path.md) to an array.",
                                         .expressions = Expressions::flowfile},
      .relationships = {{"fork", "One flowfile with all the new records."},
                        {"original", "The flowfile, as it came."},
                        {"failure", "A flowfile with a record that cannot be read or written."}},
      .writes = {{"record.count", "How many new records there are."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Mode": "extract", "lines": "/lines"})",
      .create = construct<ForkRecord>,
      .nifi = {.old_keys = {{"fork-mode", "Mode"}, {"include-parent-fields", include_parents}}},
  };
}

}  // namespace sluice::records_module
