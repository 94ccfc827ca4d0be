#include <algorithm>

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

/// Unlike is_of(), it minds members that the type lacks, and not those that the value lacks.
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

/// Returns the schema itself if that will do. Only the fields that must change do.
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
      if (again_) context.count_work(source.progress() - before);
      return true;
    }
  } catch (const Error& error) {
    throw Error(record_failure_reason(error, again_.get()));
  }
  if (!std::exchange(is_outgrown_, false)) return false;
  again_ = source.reopen();
  for (Destination& lane : lanes_) lane.output = nullptr;
  return true;
}

void ReshapingTask::write(std::size_t index, const Record& record) {
  Destination& lane = lanes_[index];
  const bool needs_schema =
      record.cell_count_error.empty() || lane.writer == nullptr || !lane.writer->prints_ragged_rows();
  if (SchemaPtr wider = needs_schema ? widened(lane.schema, record.fields, lane.keeps_types) : lane.schema;
      wider != lane.schema) {
    lane.schema = std::move(wider);
    is_outgrown_ = is_outgrown_ || lane.output != nullptr;
  }
  if (is_outgrown_) return;
  if (lane.output == nullptr) lane.output = &context_.open_output(lane.schema, lane.writer, lane.writing);
  lane.output->write(record);
}

Relationship ReshapingTask::finish(FlowFile& flowfile, Step& step) {
  std::vector<std::size_t> used;
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    if (lanes_[index].output != nullptr) used.push_back(index);
  }
  if (used.empty()) {
    Destination& lane = lanes_[used.emplace_back(0)];
    lane.output =
        &context_.open_output(lane.schema->fields().empty() ? context_.source().schema() : lane.schema, lane.writer);
  }
  std::vector<FlowFile> others;
  for (const std::size_t index : used) {
    FlowFile& carrier = index == used.back() ? flowfile : others.emplace_back(step.clone(flowfile));
    lanes_[index].output->finish_into(carrier);
    set_attributes(index, carrier);
  }
  for (std::size_t at = 0; at < others.size(); ++at) step.send(others[at], lanes_[used[at]].relationship);
  return lanes_[used.back()].relationship;
}

SchemaPtr empty_schema() { return std::make_shared<Schema>(std::vector<Field>(), Schema::Label{.is_inferred = true}); }

}  // namespace sluice::records
