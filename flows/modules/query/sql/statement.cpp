#include <algorithm>

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/modules/query/sql/statement.hpp>
#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::size_t max_idle = 16;

bool is_same_schema(const records::SchemaPtr& one, const records::SchemaPtr& other);

/// For inferred types.
bool is_same_type(const records::Type& one, const records::Type& other) {
  const auto scalars = [](const records::Type& type) {
    return std::tie(type.kind, type.is_nullable, type.precision, type.scale, type.is_inferred, type.compared_as);
  };
  return scalars(one) == scalars(other) && std::ranges::equal(one.items, other.items, is_same_type) &&
         is_same_schema(one.record, other.record);
}

/// It may say no for two stated schemas that are alike.
bool is_same_schema(const records::SchemaPtr& one, const records::SchemaPtr& other) {
  if (one == other) return true;
  if (!one || !other) return false;
  const auto label = [](const records::Schema::Label& it) {
    return std::tie(it.name, it.space, it.registered_name, it.avro_text, it.is_inferred);
  };
  if (label(one->label()) != label(other->label())) return false;
  if (!one->label().avro_text.empty()) return true;
  return one->label().is_inferred &&
         std::ranges::equal(one->fields(), other->fields(), [](const records::Field& a, const records::Field& b) {
           return a.name == b.name && is_same_type(a.type, b.type);
         });
}

bool is_current(const Statement::Prepared& prepared, const Inputs& inputs, const std::vector<TableSchema>& tables) {
  const auto settings = [](const Inputs& it) {
    return std::tie(it.values, it.default_precision, it.default_scale, it.formats);
  };
  return settings(prepared.inputs) == settings(inputs) &&
         (!prepared.translation.reads_clock || prepared.inputs.now == inputs.now) &&
         std::ranges::equal(prepared.tables, tables, [](const TableSchema& one, const TableSchema& other) {
           return one.name == other.name && is_same_schema(one.schema, other.schema);
         });
}

}  // namespace

Statement::Statement(std::string text) : text_(std::move(text)) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ';'; };
  is_value_ =
      std::ranges::count(text_, placeholder) == 1 && std::ranges::count_if(text_, is_blank) + 1 == std::ssize(text_);
}

void Statement::check(const std::vector<std::string>& table_names) const {
  if (is_value_) return;
  std::vector<TableSchema> tables;
  tables.reserve(table_names.size());
  for (const std::string& name : table_names) {
    tables.push_back({name, std::make_shared<records::Schema>(std::vector<records::Field>())});
  }
  translate(text_, {.values = std::vector<std::string>(std::ranges::count(text_, placeholder), "1")}, tables);
}

template <class Test>
std::unique_ptr<Statement::Prepared> Statement::take_idle(Test test) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const auto& prepared) { return test(*prepared); });
  if (found == idle_.rend()) return nullptr;
  std::unique_ptr<Prepared> prepared = std::move(*found);
  idle_.erase(std::prev(found.base()));
  return prepared;
}

std::unique_ptr<Statement::Prepared> Statement::prepare(const Inputs& inputs, std::vector<TableSchema> tables) const {
  if (auto idle = take_idle([&](const Prepared& it) { return is_current(it, inputs, tables); })) return idle;
  auto prepared = std::make_unique<Prepared>(Prepared{inputs, std::move(tables)});
  Translation& translation = prepared->translation;
  if (is_value_) {
    Inputs rest = inputs;
    rest.values.clear();
    translation = translate(decode_text(inputs.values.front(), "UTF-8"), rest, prepared->tables);
  } else {
    translation = translate(text_, inputs, prepared->tables);
  }
  if (translation.sql.empty()) return prepared;
  const auto alike = take_idle([&](const Prepared& it) { return it.database && it.database->fits(translation); });
  prepared->database = alike ? alike->database : std::make_shared<Database>(translation);
  return prepared;
}

void Statement::give_back(std::unique_ptr<Prepared> prepared) const {
  const std::scoped_lock lock(mutex_);
  if (idle_.size() == max_idle) idle_.erase(idle_.begin());
  idle_.push_back(std::move(prepared));
}

}  // namespace sluice::query_module::sql
