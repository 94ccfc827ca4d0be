#include <algorithm>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/row_sql.hpp>
#include <sluice/flows/modules/sql/write/row_statement.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;
using Indexes = std::vector<std::size_t>;

std::vector<records::Field> fields_named(std::span<const std::string_view> names) {
  std::vector<records::Field> fields;
  fields.reserve(names.size());
  for (const std::string_view name : names) fields.push_back({std::string(name)});
  return fields;
}

}  // namespace

/// Columns come in the table's order, so records with the same fields in any order get the same SQL.
class RowStatement::Builder {
 public:
  Builder(RowStatement& statement, const TableDescription& table, const RowRules& rules, const Connection& connection)
      : out_(statement),
        table_(table),
        rules_(rules),
        connection_(connection),
        index_(table.columns, rules.translation),
        field_of_(table.columns.size()) {}

  void build() {
    out_.table_sql_ = quoted_table(table_.name, connection_);
    match_fields();
    if (out_.type_ != StatementType::update) check_required_columns();
    if (out_.type_ == StatementType::update) return build_update();
    if (out_.type_ == StatementType::remove) return build_delete();

    out_.column_sql_ = add_parameters(matched_);
    if (out_.type_ == StatementType::insert) {
      out_.sql_ = insert_sql({out_.table_sql_, out_.column_sql_});
      return;
    }
    const std::vector<std::string> keys = names_of(key_columns());
    out_.sql_ = upsert_sql({out_.table_sql_, out_.column_sql_, keys},
                           out_.type_ == StatementType::upsert ? OnConflict::update : OnConflict::ignore,
                           dialect_of(rules_.database_type, connection_.product()));
  }

 private:
  std::string table_name() const { return quote(table_.name.name); }
  std::string advice(std::string_view name) const { return suggest(name, sluice::names_of(table_.columns)); }

  void match_fields() {
    const std::vector<records::Field>& fields = out_.fields_.fields();
    const bool uses_only_keys = out_.type_ == StatementType::remove && !out_.keys_.empty();
    for (std::size_t field = 0; field < fields.size(); ++field) {
      const std::string& name = fields[field].name;
      const std::optional<std::size_t> column = index_.find(name);
      if (!column) {
        if (rules_.fails_unmatched_fields && !uses_only_keys) {
          throw Error("the table {} has no column for the field {}; {}", table_name(), quote(name), advice(name));
        }
        out_.ignores_fields_ = !uses_only_keys;
      } else if (field_of_[*column]) {
        throw Error("the fields {} and {} both match the column {}: rename one, or set Translate Field Names to false",
                    quote(fields[*field_of_[*column]].name), quote(name), quote(table_.columns[*column].name));
      } else {
        field_of_[*column] = field;
        matched_.push_back(*column);
      }
    }
    std::ranges::sort(matched_);
    if (!matched_.empty()) return;
    throw Error(
        "no field matches a column of the table {}{}", table_name(),
        fields.empty() ? "" : fmt::format(": the first is {}; {}", quote(fields[0].name), advice(fields[0].name)));
  }

  void check_required_columns() {
    for (std::size_t index = 0; index < table_.columns.size(); ++index) {
      const Column& column = table_.columns[index];
      if (!column.is_nullable && !column.has_default && !column.is_computed) check_matched(index, "required");
    }
  }

  void check_matched(std::size_t column, std::string_view role) {
    if (field_of_[column] || rules_.unmatched_columns == UnmatchedColumns::ignore) return;
    std::string problem = fmt::format("the records have no field for the {} column {} of the table {}", role,
                                      quote(table_.columns[column].name), table_name());
    if (rules_.unmatched_columns == UnmatchedColumns::fail) throw Error("{}: see Unmatched Column Behavior", problem);
    out_.warnings_.push_back(std::move(problem));
  }

  Indexes key_columns() {
    std::vector<std::string> names;
    for (Identifier& key : Identifier::parse_list(out_.keys_)) names.push_back(std::move(key.text));
    if (names.empty() && out_.type_ != StatementType::remove) names = table_.primary_key;
    if (names.empty()) throw Error("the table {} has no primary key, and the flow names no keys", table_name());
    Indexes keys;
    for (const std::string& name : names) {
      const std::optional<std::size_t> column = index_.find_key(name);
      if (!column) throw Error("the key {} is no column of the table {}; {}", quote(name), table_name(), advice(name));
      check_matched(*column, "key");
      keys.push_back(*column);
    }
    return keys;
  }

  /// A statement without any would change every row.
  Indexes matched_keys() {
    Indexes keys = key_columns();
    std::erase_if(keys, [&](std::size_t column) { return !field_of_[column]; });
    if (keys.empty()) throw Error("the records have no field for any key of the table {}", table_name());
    return keys;
  }

  void build_update() {
    const Indexes keys = matched_keys();
    Indexes others = matched_;
    std::erase_if(others, [&](std::size_t column) { return std::ranges::count(keys, column) > 0; });
    if (others.empty()) throw Error("there is nothing to update: the records have only keys of {}", table_name());
    const std::string changes = join_names(add_parameters(others), "{0} = ?");
    out_.sql_ = fmt::format("UPDATE {} SET {} WHERE {}", out_.table_sql_, changes,
                            join_names(add_parameters(keys), "{0} = ?", " AND "));
  }

  /// Unlike IS NOT DISTINCT FROM, the test for null is one that every database has, and that can use an index.
  void build_delete() {
    std::vector<std::string> conditions;
    for (const std::size_t column : out_.keys_.empty() ? matched_ : matched_keys()) {
      const bool is_nullable = table_.columns[column].is_nullable;
      conditions.push_back(
          join_names(add_parameters({column}), is_nullable ? "({0} = ? OR ({0} IS NULL AND ? = 1))" : "{0} = ?"));
      if (!is_nullable) continue;
      out_.parameters_.push_back({.type = SqlType::integer, .type_name = "integer"});
      out_.sources_.push_back({0, out_.sources_.back().converter, true});
    }
    out_.sql_ = fmt::format("DELETE FROM {} WHERE {}", out_.table_sql_, join_names(conditions, "{0}", " AND "));
  }

  std::vector<std::string> names_of(const Indexes& columns) const {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const std::size_t column : columns) names.push_back(connection_.quote_name(table_.columns[column].name));
    return names;
  }

  /// Returns their names.
  std::vector<std::string> add_parameters(const Indexes& columns) {
    for (const std::size_t index : columns) {
      const Column& column = table_.columns[index];
      out_.parameters_.push_back(column);
      out_.sources_.push_back({*field_of_[index], ColumnConverter(column, connection_.product(), rules_.conversion)});
    }
    return names_of(columns);
  }

  RowStatement& out_;
  const TableDescription& table_;
  const RowRules& rules_;
  const Connection& connection_;
  ColumnIndex index_;
  std::vector<std::optional<std::size_t>> field_of_;  ///< for each column
  Indexes matched_;
};

RowStatement::RowStatement(const TableDescription& table, const RowShape& shape, const RowRules& rules,
                           const Connection& connection)
    : type_(shape.type), keys_(shape.keys), fields_(fields_named(shape.fields)) {
  Builder(*this, table, rules, connection).build();
}

bool RowStatement::has_shape(const RowShape& shape) const {
  return shape.type == type_ && shape.keys == keys_ &&
         std::ranges::equal(shape.fields, fields_.fields(), {}, {}, &records::Field::name);
}

std::unique_ptr<RowWriter> RowStatement::open(Connection& connection) const {
  return type_ == StatementType::insert ? connection.insert(table_sql_, column_sql_, parameters_)
                                        : connection.repeat(sql_, parameters_);
}

void RowStatement::bind(const Value& fields, records::Arena& arena, std::vector<Value>& row) const {
  const std::vector<records::Field>& names = fields_.fields();
  std::span<records::Member> members = fields.members();
  if (!fields_.is_order_of(fields)) {
    members = arena.make<records::Member>(names.size());
    std::size_t guess = 0;
    for (const records::Member& member : fields.members()) {
      const std::optional<std::size_t> index = fields_.find(member.name, guess);
      if (!index) continue;
      members[*index] = member;
      guess = *index + 1;
    }
  }
  row.resize(sources_.size());
  std::size_t at = 0;
  try {
    for (const Source& source : sources_) {
      row[at] = source.is_null_flag ? Value::number(row[at - 1].is_null() ? "1" : "0")
                                    : source.converter.convert(members[source.field].value, arena);
      ++at;
    }
  } catch (const Error& error) {
    throw records::CoercionError("/" + names[sources_[at].field].name, error.what());
  }
}

}  // namespace sluice::sql_module
