#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>

namespace sluice::records {
namespace {

bool covers(const Type& type, const Value& value);

/// The option of a choice that a container from Avro stays in, whatever is set within it.
const Type* own_branch(const Type& type, const Value& value) {
  return type.kind == TypeKind::choice && value.is_container() ? avro_branch_for(type, value) : nullptr;
}

bool covers(const Schema& schema, const Value& object) {
  std::size_t guess = 0;
  return std::ranges::all_of(object.members(), [&](const Member& member) {
    const std::optional<std::size_t> index = schema.find(member.name, guess++);
    return index && covers(schema.fields()[*index].type, member.value);
  });
}

/// Whether the type can hold the value. Unlike is_of(), this refuses members that the type lacks, and accepts missing
/// ones.
bool covers(const Type& type, const Value& value) {
  if (value.is_null()) return type.is_nullable;
  if (type.kind == TypeKind::unknown) return false;
  if (type.kind == TypeKind::choice) {
    if (const Type* own = own_branch(type, value)) return covers(*own, value);
    return std::ranges::any_of(type.items, [&](const Type& option) { return covers(option, value); });
  }
  if (type.kind == TypeKind::float64 && value.kind() == Kind::number) return true;
  if (!value.is_container()) return is_of(type, value);
  if (type.kind == TypeKind::record) return value.kind() == Kind::object && covers(*type.record, value);
  if (type.kind != (value.kind() == Kind::array ? TypeKind::array : TypeKind::map)) return false;
  const auto fits = [&](const Value& item) { return covers(type.items.front(), item); };
  return std::ranges::all_of(value.elements(), fits) && std::ranges::all_of(value.members(), fits, &Member::value);
}

/// Returns the same schema if it can hold the object, or else a copy in which only the necessary fields have changed.
SchemaPtr widened(const SchemaPtr& schema, const Value& object, bool keeps_types);

/// Returns whether it changed the type.
bool widen(Type& type, const Value& value, bool keeps_types) {
  if (covers(type, value)) return false;
  if (const Type* own = own_branch(type, value)) return widen(type.items[own - type.items.data()], value, keeps_types);
  if (type.kind == TypeKind::record && value.kind() == Kind::object) {
    const SchemaPtr before = std::exchange(type.record, widened(type.record, value, keeps_types));
    return type.record != before;
  }
  if (value.is_container() && type.kind == (value.kind() == Kind::array ? TypeKind::array : TypeKind::map)) {
    bool is_changed = false;
    const auto admit = [&](const Value& item) {
      is_changed = widen(type.items.front(), item, keeps_types) || is_changed;
    };
    std::ranges::for_each(value.elements(), admit);
    std::ranges::for_each(value.members(), admit, &Member::value);
    return is_changed;
  }
  if (keeps_types) return false;
  const auto alone = [](Type one) { return std::make_shared<const Schema>(std::vector<Field>{{"", std::move(one)}}); };
  const SchemaPtr before = alone(type);
  const SchemaPtr after = merge(before, alone(type_of(value)));
  type = after->fields().front().type;
  return after != before;
}

SchemaPtr widened(const SchemaPtr& schema, const Value& object, bool keeps_types) {
  if (covers(*schema, object)) return schema;
  std::vector<Field> fields = schema->fields();
  bool is_changed = false;
  for (const Member& member : object.members()) {
    const std::optional<std::size_t> index = schema->find(member.name);
    if (!index) fields.push_back({std::string(member.name), type_of(member.value)});
    is_changed = !index || widen(fields[*index].type, member.value, keeps_types) || is_changed;
  }
  if (!is_changed) return schema;
  if (fields.size() > max_fields) throw Error("the records have more than {} different fields", max_fields);
  Schema::Label label = schema->label();
  label.avro_text.clear();
  return std::make_shared<Schema>(std::move(fields), std::move(label));
}

}  // namespace

bool ReshapingTask::advance(RecordContext& context) {
  RecordSource& source = this->source();
  const std::uint64_t before = source.progress();
  try {
    if (source.next(current_)) {
      reshape(current_);
      if (second_pass_) context.count_work(source.progress() - before);
      return true;
    }
  } catch (const Error& error) {
    throw Error(record_failure_reason(error, second_pass_.get()));
  }
  if (!std::exchange(has_schema_grown_, false)) return false;
  second_pass_ = source.reopen();
  for (Destination& destination : destinations_) destination.output = nullptr;
  return true;
}

void ReshapingTask::write(std::size_t index, const Record& record) {
  Destination& destination = destinations_[index];
  const bool needs_schema =
      record.cell_count_error.empty() || destination.writer == nullptr || !destination.writer->prints_ragged_rows();
  if (SchemaPtr wider =
          needs_schema ? widened(destination.schema, record.fields, destination.keeps_types) : destination.schema;
      wider != destination.schema) {
    destination.schema = std::move(wider);
    has_schema_grown_ = has_schema_grown_ || destination.output != nullptr;
  }
  if (has_schema_grown_) return;
  if (destination.output == nullptr)
    destination.output = &context_.open_output(destination.schema, destination.writer, destination.write_mode);
  destination.output->write(record);
}

Relationship ReshapingTask::finish(FlowFile& flowfile, Step& step) {
  SLUICE_ASSERT(!destinations_.empty() && !has_schema_grown_);
  std::vector<std::size_t> used;
  for (std::size_t index = 0; index < destinations_.size(); ++index) {
    if (destinations_[index].output != nullptr) used.push_back(index);
  }
  if (used.empty()) {
    Destination& destination = destinations_[used.emplace_back(0)];
    destination.output = &context_.open_output(
        destination.schema->fields().empty() ? context_.source().schema() : destination.schema, destination.writer);
  }
  std::vector<FlowFile> others;
  for (const std::size_t index : used) {
    FlowFile& target = index == used.back() ? flowfile : others.emplace_back(step.clone(flowfile));
    destinations_[index].output->finish_into(target);
    set_attributes(index, target);
  }
  for (std::size_t at = 0; at < others.size(); ++at) step.send(others[at], destinations_[used[at]].relationship);
  return destinations_[used.back()].relationship;
}

SchemaPtr empty_schema() { return std::make_shared<Schema>(std::vector<Field>(), Schema::Label{.is_inferred = true}); }

}  // namespace sluice::records
