#include <algorithm>
#include <array>

#include <sluice/flows/modules/records/field_variables.hpp>
#include <sluice/flows/modules/records/match_place.hpp>
#include <sluice/flows/sdk/record_schema_editor.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

struct Rename {
  RecordPath path;
  Expression name;
  bool reads_value = false;
  bool reads_index = false;
};

/// The new name of one field. `value` is null, and `index` empty, if only the schema is at hand. Throws Error.
std::string_view new_name(const Rename& rename, const FlowFile& flowfile, const Match& field, std::string_view index,
                          const std::string_view* value, std::string& buffer) {
  const std::array variables{
      Variable{field_name, field.name},
      Variable{field_type, field_type_name(field.type)},
      Variable{record_index, index},
      Variable{field_value, value != nullptr ? *value : ""},
  };
  Scope scope(flowfile);
  scope.variables = std::span(variables).first(variables.size() - (value != nullptr ? 0 : 1));
  const std::string_view name = rename.name.text(scope, buffer);
  if (name.empty()) throw Error("the new name of the field {} is empty", quote(field.name));
  return name;
}

/// Names that depend on the records are left out, and the schema gains them as they come.
class FieldRenamer final : public SchemaEditor {
 public:
  FieldRenamer(const Rename& rename, const FlowFile& flowfile) : rename_(rename), flowfile_(flowfile) {}

 private:
  std::vector<Field> edit_field(Field field, const Selection& selection) override {
    std::vector<Field> fields;
    if (!selection.is_certain) {
      field.type.is_nullable = true;
      fields.push_back(field);
    }
    if (rename_.reads_value || rename_.reads_index) return fields;
    std::string buffer;
    field.name =
        std::string(new_name(rename_, flowfile_, {.type = &field.type, .name = field.name}, "", nullptr, buffer));
    field.aliases.clear();
    fields.push_back(std::move(field));
    return fields;
  }

  const Rename& rename_;
  const FlowFile& flowfile_;
};

/// The type of a whole record before each rename, and after the last.
std::vector<Type> types_for(const std::vector<Rename>& renames, RecordContext& context) {
  std::vector<Type> types{record_type(context.source().schema())};
  for (const Rename& rename : renames) {
    const SchemaPtr renamed = FieldRenamer(rename, context.flowfile()).apply(rename.path, types.back().record);
    types.push_back(record_type(renamed ? renamed : types.back().record));
  }
  return types;
}

class RenameTask final : public ReshapingTask {
 public:
  RenameTask(RecordContext& context, Relationship success, const std::vector<Rename>& renames,
             const std::vector<Type>& types, const ValueFormats& formats)
      : ReshapingTask(context, {{success, types.back().record}}), renames_(renames), types_(types), formats_(formats) {}

  /// For fork().
  RenameTask(RecordContext& context, const RenameTask& original)
      : ReshapingTask(context), renames_(original.renames_), types_(original.types_), formats_(original.formats_) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override {
    if (std::ranges::any_of(renames_, may_count_records, &Rename::name)) return nullptr;
    return std::make_unique<RenameTask>(context(), *this);
  }

  void reshape(Record& record) override {
    for (std::size_t index = 0; index < renames_.size(); ++index) {
      const Rename& rename = renames_[index];
      holders_.clear();
      for (const Match* match : rename.path.find_with_nulls({record.fields, &types_[index], record.arena})) {
        if (match->position != Match::Position::member) throw Error("the RecordPath to rename must lead to a field");
        if (place_of(*match) == nullptr) continue;
        const std::span<Member> members = match->parent->value.members();
        members[match->index].name = name_for(rename, *match, record);
        holders_.push_back(members);
        record.is_verbatim = false;
      }
      check_names();
    }
    write(0, record);
  }

  std::string_view name_for(const Rename& rename, const Match& match, Record& record) {
    if (const std::optional<std::string_view> name = rename.name.constant()) return *name;
    const bool has_value = rename.reads_value && !match.value.is_null();
    const std::string_view value = has_value ? records::to_text(match.value, formats_, value_text_) : "";
    const std::string index = rename.reads_index ? std::to_string(record.number) : "";
    return record.arena.keep(
        new_name(rename, context().flowfile(), match, index, has_value ? &value : nullptr, name_text_));
  }

  /// Refuses a name that is there twice, as one of the two values would be lost.
  void check_names() {
    const auto address = [](std::span<Member> members) { return members.data(); };
    std::ranges::sort(holders_, {}, address);
    holders_.erase(std::ranges::unique(holders_, {}, address).begin(), holders_.end());
    for (const std::span<Member> members : holders_) {
      names_.clear();
      for (const Member& member : members) names_.emplace_back(member.name.size(), member.name);
      std::ranges::sort(names_);
      if (const auto twice = std::ranges::adjacent_find(names_); twice != names_.end()) {
        throw Error("a field cannot be renamed to {}, as another field has that name", quote(twice->second));
      }
    }
  }

  const std::vector<Rename>& renames_;
  std::vector<Type> types_;
  const ValueFormats& formats_;
  std::vector<std::span<Member>> holders_;                       ///< the objects in which a name has changed
  std::vector<std::pair<std::size_t, std::string_view>> names_;  ///< the length first, which is quicker to compare
  std::string value_text_;
  std::string name_text_;
};

class RenameRecordField final : public RecordProcessor {
 public:
  explicit RenameRecordField(Setup& setup) : RecordProcessor(setup), success_(setup.relationship("success")) {
    for (const std::string& name : setup.dynamic_names()) {
      const Expression expression = setup.expression(name);
      const auto reads = [&](std::string_view variable) {
        return !expression.constant() && expression.source().find(variable) != std::string::npos;
      };
      try {
        renames_.push_back({RecordPath(name), expression, reads(field_value.name()), reads(record_index.name())});
        if (renames_.back().path.is_root()) setup.refuse(name, "the path / is the whole record, which has no name");
      } catch (const Error& error) {
        setup.refuse(name, fmt::format("its name is not a RecordPath: {}", error.what()));
      }
    }
    if (setup.dynamic_names().empty())
      setup.refuse("", "it needs a property whose name is a RecordPath, such as /name");
  }

 private:
  bool allows_guessed_schema() const override { return true; }

  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<RenameTask>(context, success_, renames_, types_for(renames_, context),
                                        reader_for(reader(), context.flowfile()).formats());
  }

  std::vector<Rename> renames_;
  Relationship success_;
};

}  // namespace

Spec rename_record_field_spec() {
  return RecordTransformer::complete({
      .type = "RenameRecordField",
      .summary = "Renames the fields that [RecordPaths](reference/record-path.md) select.",
      .details =
          "Renames apply in the order of the flow, and a field keeps its type and its position. A record that already "
          "has a field of the new name fails the flowfile. `\"//*\": \"${field.name:toLower()}\"` puts all names in "
          "lower case.",
      .dynamic_properties =
          PropertySpec{.name = "a RecordPath",
                       .summary = "The new name of each field that it selects. An expression can read `field.name`, "
                                  "`field.type`, `field.value` and `record.index`, from 1.",
                       .expressions = Expressions::flowfile},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "/address/zip": "postal_code"})",
      .create = construct<RenameRecordField>,
  });
}

}  // namespace sluice::records_module
