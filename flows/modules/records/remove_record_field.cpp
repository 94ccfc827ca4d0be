#include <algorithm>

#include <sluice/flows/modules/records/match_place.hpp>
#include <sluice/flows/sdk/record_schema_editor.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto root_refusal = "the path / is the whole record, which cannot be removed";

/// A value whose text is at this address is to be removed.
constexpr char removal_mark = 0;

bool is_marked(const Value& value) { return value.text().data() == &removal_mark; }

/// Takes the marked members and elements out of a container, at any depth.
void erase_marked(Value& container) {
  const AvroTag tag = container.avro_tag();
  if (container.kind() == Kind::array) {
    const std::span<Value> all = container.elements();
    container = Value::array(all.first(all.size() - std::ranges::remove_if(all, is_marked).size()));
  } else {
    const std::span<Member> all = container.members();
    container = Value::object(all.first(all.size() - std::ranges::remove_if(all, is_marked, &Member::value).size()));
  }
  container = container.with_avro_tag(tag);
  for (Value& element : container.elements()) {
    if (element.is_container()) erase_marked(element);
  }
  for (Member& member : container.members()) {
    if (member.value.is_container()) erase_marked(member.value);
  }
}

class FieldRemover final : public SchemaEditor {
  std::vector<Field> edit_field(Field field, const Selection& selection) override {
    if (selection.is_certain) return {};
    field.type.is_nullable = true;
    return {std::move(field)};
  }
};

/// The schema before the first path, and after each. In a recursive one, the later ones refer to the earlier.
std::vector<SchemaPtr> schemas_for(const std::vector<RecordPath>& paths, const SchemaPtr& input) {
  std::vector<SchemaPtr> schemas{input};
  for (const RecordPath& path : paths) {
    if (path.is_root()) throw Error(root_refusal);
    if (SchemaPtr smaller = FieldRemover().apply(path, schemas.back())) schemas.push_back(std::move(smaller));
  }
  return schemas;
}

class RemoveTask final : public ReshapingTask {
 public:
  RemoveTask(RecordContext& context, Relationship success, const std::vector<RecordPath>& paths,
             const std::vector<SchemaPtr>& schemas)
      : ReshapingTask(context, {{success, schemas.back()}}),
        schemas_(schemas),
        paths_(paths),
        type_(record_type(context.source().schema())) {}

  /// For fork().
  RemoveTask(RecordContext& context, const RemoveTask& original)
      : ReshapingTask(context), paths_(original.paths_), type_(original.type_) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override { return std::make_unique<RemoveTask>(context(), *this); }

  void reshape(Record& record) override {
    // All paths see the record as it came, so a condition can read a field that another path removes.
    places_.clear();
    const PathSubject subject(record.fields, &type_, record.arena);
    for (const RecordPath& path : paths_) {
      for (const Match* match : path.find_with_nulls(subject)) {
        if (match->position == Match::Position::root || match->position == Match::Position::nowhere) {
          throw Error("the RecordPath to remove must lead to a field or an element");
        }
        if (Value* const place = place_of(*match)) places_.push_back(place);
      }
    }
    if (!places_.empty()) {
      for (Value* const place : places_) *place = Value::bytes({&removal_mark, 1});
      erase_marked(record.fields);
      record.is_verbatim = false;
    }
    write(0, record);
  }

  std::vector<SchemaPtr> schemas_;
  std::vector<RecordPath> paths_;
  Type type_;
  std::vector<Value*> places_;
};

class RemoveRecordField final : public RecordProcessor {
 public:
  explicit RemoveRecordField(Setup& setup)
      : RecordProcessor(setup), paths_(RecordPathProperty::dynamic(setup)), success_(setup.relationship("success")) {
    for (const std::string& name : setup.dynamic_names()) {
      if (setup.expression(name).constant() == "/") setup.refuse(name, root_refusal);
    }
  }

 private:
  bool allows_guessed_schema() const override { return true; }

  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    const std::vector<RecordPath> paths = record_paths_of(paths_, context.flowfile());
    return std::make_unique<RemoveTask>(context, success_, paths, schemas_for(paths, context.source().schema()));
  }

  std::vector<RecordPathProperty> paths_;
  Relationship success_;
};

}  // namespace

Spec remove_record_field_spec() {
  return RecordTransformer::complete({
      .type = "RemoveRecordField",
      .summary =
          "Removes the fields, array elements and map entries that [RecordPaths](reference/record-path.md) select.",
      .details = "A field leaves the schema too, unless a condition or an index selects it in only some places. It is "
                 "then null in those. Every path is evaluated on the record as it came.",
      .dynamic_properties = PropertySpec{.name = "any name",
                                         .summary = "A RecordPath to what is to be removed. It may select nothing.",
                                         .expressions = Expressions::flowfile},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "card": "/payment/card_number"})",
      .create = construct<RemoveRecordField>,
  });
}

}  // namespace sluice::records_module
