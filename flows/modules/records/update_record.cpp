#include <algorithm>
#include <array>
#include <unordered_set>

#include <sluice/flows/modules/records/field_variables.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto strategy = "Replacement Value Strategy";
constexpr auto literal_value = "literal-value";

struct Update {
  RecordPath target;
  Expression literal;
  std::optional<RecordPathProperty> source;
  bool counts_records = false;
};

/// The text as a value of the field's type if it is the exact spelling of one, or else as a string.
Value typed(std::string_view text, const Type* type, const ValueFormats& formats, Arena& arena) {
  if (type == nullptr || type->kind == TypeKind::string) return Value::string(text);
  const Value string = Value::string(text);
  const std::optional<Value> value = Coercion{formats, arena, false, true}.attempt(*type, string);
  const bool is_same_number = value && value->kind() == Kind::number && PlainNumber::parse(text);
  if (is_same_number) return is_of(*type, Value::number(text)) ? Value::number(text) : string;
  return value && (value->is_temporal() || value->text() == text) ? *value : string;
}

/// Several fields make a record, and several values of one field an array.
Value combined(const Matches& matches, Arena& arena) {
  std::unordered_set<std::string_view> names;
  if (std::ranges::all_of(matches, [&](const Match* match) { return names.insert(match->name).second; })) {
    const std::span<Member> members = arena.make<Member>(matches.size());
    std::ranges::transform(matches, members.begin(), [](const Match* one) { return Member{one->name, one->value}; });
    return Value::object(members);
  }
  const std::span<Value> elements = arena.make<Value>(matches.size());
  std::ranges::transform(matches, elements.begin(), &Match::value);
  return Value::array(elements);
}

class UpdateTask final : public ReshapingTask {
 public:
  UpdateTask(RecordContext& context, Destination destination, const std::vector<Update>& updates,
             const ValueFormats& formats)
      : ReshapingTask(context, {std::move(destination)}),
        updates_(updates),
        formats_(formats),
        type_(record_type(context.source().schema())) {
    for (const Update& update : updates) {
      if (update.source) sources_.push_back(update.source->of(context.flowfile()));
    }
  }

  UpdateTask(const UpdateTask& original, RecordContext& context)
      : ReshapingTask(context),
        updates_(original.updates_),
        formats_(original.formats_),
        type_(original.type_),
        sources_(original.sources_) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override {
    return std::ranges::any_of(updates_, &Update::counts_records) ? nullptr
                                                                  : std::make_unique<UpdateTask>(*this, context());
  }

  void reshape(Record& record) override {
    const PathSubject subject(record.fields, &type_, record.arena);
    for (std::size_t index = 0; index < updates_.size(); ++index) {
      for (const Match* target : updates_[index].target.find(subject)) {
        const Value value = sources_.empty() ? literal(updates_[index], *target, record)
                                             : selected(sources_[index].find(subject, target), *target, record.arena);
        if (target->position == Match::Position::root && value.kind() != Kind::object) {
          throw Error("only a record or fields can take the place of the whole record");
        }
        subject.assign(*target, value);
        record.is_verbatim = false;
      }
    }
    write(0, record);
  }

  Value literal(const Update& update, const Match& target, Record& record) {
    const Expression& expression = update.literal;
    if (const auto text = expression.constant()) return typed(*text, target.type, formats_, record.arena);
    if (update.counts_records) number_text_ = std::to_string(record.number);
    const std::array variables{
        Variable{field_name, target.name},
        Variable{field_type, field_type_name(target.type)},
        Variable{record_index, number_text_},
        Variable{field_value, records::to_text(target.value, formats_, old_text_)},
    };
    Scope scope(context().flowfile());
    // A null is no value at all, so that isNull() and replaceNull() see it.
    scope.variables = std::span(variables).first(variables.size() - (target.value.is_null() ? 1 : 0));
    return typed(expression.text(scope, new_text_), target.type, formats_, record.arena);
  }

  static Value selected(const Matches& matches, const Match& target, Arena& arena) {
    if (matches.empty()) return {};
    const Match& first = *matches.front();
    const bool needs_wrapping = target.position == Match::Position::root && first.value.kind() != Kind::object;
    return matches.size() > 1 || (needs_wrapping && !first.name.empty()) ? combined(matches, arena) : first.value;
  }

  const std::vector<Update>& updates_;
  const ValueFormats& formats_;
  Type type_;
  std::vector<RecordPath> sources_;
  // A value from literal() may be a view of any of these.
  std::string number_text_;
  std::string old_text_;
  std::string new_text_;
};

class UpdateRecord final : public RecordProcessor {
 public:
  explicit UpdateRecord(Setup& setup) : RecordProcessor(setup), success_(setup.relationship("success")) {
    for (const std::string& name : setup.dynamic_names()) {
      try {
        updates_.push_back({RecordPath(name), setup.expression(name)});
        Update& update = updates_.back();
        if (setup.text(strategy) != literal_value) update.source.emplace(setup, name);
        update.counts_records = !update.source && may_count_records(update.literal);
      } catch (const Error& error) {
        setup.refuse(name, fmt::format("its name is not a RecordPath: {}", error.what()));
      }
    }
    if (setup.dynamic_names().empty())
      setup.refuse("", "it needs a property whose name is a RecordPath, such as /name");
  }

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    const bool replaces_all = std::ranges::any_of(updates_, &RecordPath::is_root, &Update::target);
    return std::make_unique<UpdateTask>(
        context, ReshapingTask::Destination{success_, replaces_all ? empty_schema() : context.source().schema()},
        updates_, reader_for(reader(), context.flowfile()).formats());
  }

  bool allows_guessed_schema() const override { return true; }

  std::vector<Update> updates_;
  Relationship success_;
};

}  // namespace

Spec update_record_spec() {
  return {
      .type = "UpdateRecord",
      .summary = "Sets the fields of each record that [RecordPaths](reference/record-path.md) select.",
      .details = "Updates apply in the order of the flow, and the schema grows to hold what they set.",
      .properties = {record_reader_property(),
                     record_writer_property(),
                     {.name = strategy,
                      .summary = "Whether a property's value is the new value, or a RecordPath that gives it.",
                      .type = PropertyType::choice,
                      .default_value = literal_value,
                      .choices = {{literal_value, "Literal Value"}, {"record-path-value", "Record Path Value"}}}},
      .dynamic_properties =
          PropertySpec{.name = "a RecordPath",
                       .summary = "The value for each field that it selects. An expression in a literal value can read "
                                  "`field.name`, `field.type`, `field.value` and `record.index`, from 1.",
                       .expressions = Expressions::flowfile,
                       .may_be_empty = true},
      .relationships = {{"success", "The flowfile, with its new content."},
                        {"failure", "The unchanged flowfile, if a record cannot be read, updated or written."}},
      .writes = {{"record.count", "How many records it has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "/city": "${field.value:toUpper()}"})",
      .create = construct<UpdateRecord>,
      .nifi = {.old_keys = {{"replacement-value-strategy", "Replacement Value Strategy"}}},
  };
}

}  // namespace sluice::records_module
