#include <algorithm>
#include <array>
#include <ranges>

#include <sluice/flows/modules/query/record_join.hpp>
#include <sluice/flows/sdk/record_schema_editor.hpp>

namespace sluice::query_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

class WrappingJoin final : public RecordJoin {
 public:
  WrappingJoin(JoinInput& original, JoinInput& enrichment) : inputs_{&original, &enrichment} {
    read_pair();
    // As in NiFi, a flowfile with no records gets no field.
    std::vector<Field> fields;
    for (const Member& member : wrapper_.fields.members()) {
      const JoinInput& input = member.name == original.name() ? original : enrichment;
      fields.push_back({std::string(member.name), record_type(input.source().schema())});
    }
    schema_ = std::make_shared<Schema>(std::move(fields), Schema::Label{.is_inferred = true});
  }

  SchemaPtr schema() const override { return schema_; }

  bool advance(Step& /*step*/, RecordOutput& output) override {
    if (wrapper_.fields.members().empty()) return false;
    output.write(wrapper_);
    read_pair();
    return true;
  }

  std::uint64_t spent() const override { return inputs_[0]->source().progress() + inputs_[1]->source().progress(); }

 private:
  void read_pair() {
    std::size_t count = 0;
    for (JoinInput* const input : inputs_) {
      if (const Record* const record = input->next()) members_.at(count++) = {input->name(), record->fields};
    }
    wrapper_.fields = Value::object(std::span(members_).first(count));
    ++wrapper_.number;
  }

  std::array<JoinInput*, 2> inputs_;
  std::array<Member, 2> members_;
  Record wrapper_;
  SchemaPtr schema_;
};

class FieldInserter final : public SchemaEditor {
 public:
  explicit FieldInserter(SchemaPtr inserted) : inserted_(std::move(inserted)) {}

 private:
  void edit_type(Type& type, const Selection& selection) override {
    if (type.kind == TypeKind::choice) {
      for (Type& option : type.items) edit_type(option, selection);
    } else if (type.kind == TypeKind::map) {
      for (const Field& field : inserted_->fields()) type.items.front() = merge(type.items.front(), field.type);
    } else if (type.kind == TypeKind::record) {
      type.record = merge(type.record, inserted_);
    }
  }

  SchemaPtr inserted_;
};

class InsertingJoin final : public RecordJoin {
 public:
  InsertingJoin(JoinInput& original, JoinInput& enrichment, RecordPath path)
      : original_(original),
        enrichment_(enrichment),
        path_(std::move(path)),
        type_(record_type(original.source().schema())),
        schema_(FieldInserter(enrichment.source().schema()).apply(path_, type_.record)) {
    if (!schema_) throw Error("the RecordPath to insert at must have no .. and no function outside a condition");
  }

  SchemaPtr schema() const override { return schema_; }

  bool advance(Step& /*step*/, RecordOutput& output) override {
    Record* const record = original_.next();
    if (record == nullptr) return false;
    if (const Record* const addition = enrichment_.next()) {
      const PathSubject subject(record->fields, &type_, record->arena);
      const Matches matches = path_.find(subject);
      // The innermost first, so that a record is copied with what was inserted within it.
      for (const Match* match : std::views::reverse(matches)) {
        if (match->value.kind() != Kind::object) continue;
        subject.assign(*match, with_members(match->value, addition->fields, record->arena));
      }
    }
    record->is_verbatim = false;
    output.write(*record);
    return true;
  }

  std::uint64_t spent() const override { return original_.source().progress() + enrichment_.source().progress(); }

 private:
  static Value with_members(const Value& object, const Value& addition, Arena& arena) {
    const std::span<Member> members = arena.make<Member>(object.members().size() + addition.members().size());
    auto end = std::ranges::copy(object.members(), members.begin()).out;
    const Value own = Value::object({members.begin(), end});
    for (const Member& member : addition.members()) {
      if (Value* const existing = own.find(member.name)) {
        *existing = member.value;
      } else {
        *end++ = member;
      }
    }
    return Value::object({members.begin(), end}).with_avro_tag(object.avro_tag());
  }

  JoinInput& original_;
  JoinInput& enrichment_;
  RecordPath path_;
  Type type_;
  SchemaPtr schema_;
};

}  // namespace

JoinInput::JoinInput(const char* name, const RecordReader& reader, const FlowFile& flowfile, Step& step) : name_(name) {
  try {
    source_ = reader.open(flowfile, RecordReadMode::conformed, step.executor());
  } catch (const Error& error) {
    fail(error);
  }
}

bool JoinInput::prepare() {
  try {
    return source_->prepare();
  } catch (const Error& error) {
    fail(error);
  }
}

Record* JoinInput::next() {
  try {
    has_ended_ = has_ended_ || !source_->next(record_);
  } catch (const Error& error) {
    fail(error);
  }
  return has_ended_ ? nullptr : &record_;
}

void JoinInput::fail(const Error& error) const {
  throw Error("the {}: {}", name_, record_failure_reason(error, source_.get()));
}

std::unique_ptr<RecordJoin> wrapping_join(JoinInput& original, JoinInput& enrichment) {
  return std::make_unique<WrappingJoin>(original, enrichment);
}

std::unique_ptr<RecordJoin> inserting_join(JoinInput& original, JoinInput& enrichment, RecordPath path) {
  return std::make_unique<InsertingJoin>(original, enrichment, std::move(path));
}

}  // namespace sluice::query_module
