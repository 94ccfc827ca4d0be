#include <algorithm>
#include <optional>
#include <set>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/statement/json_statements.hpp>
#include <sluice/flows/modules/sql/statement/recent_tables.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto pool_property = "JDBC Connection Pool";
constexpr auto statement_type = "Statement Type";
constexpr auto table_name = "Table Name";
constexpr auto catalog_name = "Catalog Name";
constexpr auto schema_name = "Schema Name";
constexpr auto translate_names = "Translate Field Names";
constexpr auto unmatched_field = "Unmatched Field Behavior";
constexpr auto unmatched_column = "Unmatched Column Behavior";
constexpr auto update_keys = "Update Keys";
constexpr auto quote_columns = "Quote Column Identifiers";
constexpr auto quote_table = "Quote Table Identifiers";
constexpr auto attribute_prefix = "SQL Parameter Attribute Prefix";
constexpr auto cache_size = "Table Schema Cache Size";

constexpr auto type_from_attribute = "Use statement.type Attribute";
constexpr auto ignore_fields = "Ignore Unmatched Fields";
constexpr auto ignore_columns = "Ignore Unmatched Columns";
constexpr auto warn_of_columns = "Warn on Unmatched Columns";
constexpr auto fail_on_columns = "Fail on Unmatched Columns";

using Verb = JsonStatementPlan::Verb;

Verb verb_of(std::string_view type) {
  if (equals_ignoring_case(type, "INSERT")) return Verb::insert;
  if (equals_ignoring_case(type, "UPDATE")) return Verb::update;
  if (equals_ignoring_case(type, "DELETE")) return Verb::remove;
  throw Error("the attribute statement.type is {}, and must be INSERT, UPDATE or DELETE", quote(type));
}

class ConvertJsonToSql final : public ExtractingSplitter {
 public:
  explicit ConvertJsonToSql(Setup& setup)
      : ExtractingSplitter(setup, "sql", 0),
        pool_(setup.service<ConnectionPool>(pool_property)),
        type_(setup.text(statement_type)),
        unmatched_columns_(setup.text(unmatched_column)),
        table_(setup.expression(table_name)),
        catalog_(setup.expression(catalog_name)),
        schema_(setup.expression(schema_name)),
        keys_(setup.expression(update_keys)),
        prefix_(setup.expression(attribute_prefix)),
        translates_names_(setup.boolean(translate_names)),
        refuses_unmatched_fields_(setup.text(unmatched_field) != ignore_fields),
        quotes_columns_(setup.boolean(quote_columns)),
        quotes_table_(setup.boolean(quote_table)),
        tables_(static_cast<std::size_t>(setup.integer(cache_size))) {}

  OutsideAccess outside_access() const override { return OutsideAccess::reads; }
  bool confine_to(const TestDirectory& /*directory*/) override { return true; }

 private:
  class StatementExtractor;

  std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const override;
  std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                  std::string_view plan) const override;

  JsonStatementPlan plan_for(const FlowFile& flowfile, Step& step) const {
    const Verb verb = verb_of(type_ == type_from_attribute ? flowfile.get("statement.type").text() : type_);
    const std::string catalog = catalog_.text(flowfile);
    const std::string schema = schema_.text(flowfile);
    const std::string table = table_.text(flowfile);
    const std::string database = pool_->database_name(&flowfile);
    const std::string key = Encoder().text(database).text(catalog).text(schema).text(table).take();
    JsonStatementPlan plan = tables_.get(key, step.environment().now(), [&] {
      JsonStatementPlan described{.translates_names = translates_names_,
                                  .refuses_unmatched_fields = refuses_unmatched_fields_};
      described.describe(TableReference::parse(catalog, schema, table, quotes_table_), quotes_columns_,
                         *pool_->database(database).borrow({step.stop_token()}));
      return described;
    });
    plan.verb = verb;
    plan.prefix = prefix_.text(flowfile);
    plan.shared_attributes = {{"mime.type", "text/plain"}, {plan.prefix + ".table", table}};
    if (!catalog.empty()) plan.shared_attributes.emplace(plan.prefix + ".catalog", catalog);
    if (verb != Verb::update) return plan;
    if (const std::vector<Identifier> keys = Identifier::parse_list(keys_.text(flowfile)); !keys.empty())
      plan.set_keys(keys);
    if (std::ranges::none_of(plan.columns, &JsonStatementPlan::Target::is_key)) {
      throw Error("the table {} has no primary key: name its keys in {}", quote(table), update_keys);
    }
    return plan;
  }

  std::shared_ptr<ConnectionPool> pool_;
  std::string type_;
  std::string unmatched_columns_;
  Expression table_;
  Expression catalog_;
  Expression schema_;
  Expression keys_;
  Expression prefix_;
  bool translates_names_;
  bool refuses_unmatched_fields_;
  bool quotes_columns_;
  bool quotes_table_;
  mutable RecentTables<JsonStatementPlan> tables_;
};

class ConvertJsonToSql::StatementExtractor final : public FragmentExtractor {
 public:
  StatementExtractor(const ConvertJsonToSql& processor, const FlowFile& flowfile)
      : processor_(processor), flowfile_(flowfile), reader_(flowfile.content()) {}

  StatementExtractor(const ConvertJsonToSql& processor, const Content& content, std::string_view bookmark,
                     std::string_view plan)
      : processor_(processor),
        reader_(content),
        maker_(JsonStatementPlan::decode(plan)),
        has_begun_(!bookmark.empty()) {
    if (has_begun_) reader_.seek(json::Reader::Position::decode(bookmark));
  }

  bool advance(FragmentBuilder& builder) override {
    if (!maker_) maker_.emplace(processor_.plan_for(*flowfile_, builder.step()));
    const std::uint64_t start = reader_.position().offset;
    if (!std::exchange(has_begun_, true)) {
      reader_.begin_document();
      reader_.kind() == json::Kind::array ? reader_.enter() : convert_next(builder);
    } else if (reader_.depth() == 0) {
      reader_.end_document();
      return false;
    } else if (reader_.next()) {
      convert_next(builder);
    }
    builder.count_work(reader_.position().offset - start);
    return true;
  }

  std::string bookmark() const override { return reader_.position().encode(); }
  std::string plan() const override { return maker_->plan().encode(); }

  /// An argument that the input has from an earlier statement would take the place of a null, or be one too many.
  void label_fragments(Fragments& fragments) const override {
    for (const std::string& name : fragments.model.attribute_names()) {
      if (name.starts_with(maker_->plan().prefix + ".args.")) fragments.model.remove(name);
    }
    for (const auto& [name, value] : maker_->plan().shared_attributes) fragments.model.set(name, value);
  }

 private:
  void convert_next(FragmentBuilder& builder) {
    const json::Value value = reader_.read();
    AttributeMap attributes;
    try {
      if (value.object() == nullptr) throw Error("it is {}, and must be an object", json::describe(value.kind()));
      const std::string sql = maker_->make(*value.object(), attributes);
      if (flowfile_) check_missing_columns(builder.step());
      builder.write(sql);
    } catch (const Error& error) {
      throw Error("the JSON value at {}: {}", reader_.location_of(reader_.extent().offset), error.what());
    }
    builder.complete(std::move(attributes));
  }

  void check_missing_columns(Step& step) {
    for (const std::string_view column : maker_->missing_columns()) {
      if (processor_.unmatched_columns_ == fail_on_columns) {
        throw Error("it has no field for the column {}; see {}", quote(column), unmatched_column);
      }
      if (processor_.unmatched_columns_ == warn_of_columns && warned_.insert(column).second) {
        step.log(LogLevel::warn, fmt::format("an object has no field for the column {}", quote(column)));
      }
    }
  }

  const ConvertJsonToSql& processor_;
  std::optional<FlowFile> flowfile_;  ///< in the first pass
  json::Reader reader_;
  std::optional<JsonStatementMaker> maker_;
  bool has_begun_ = false;
  std::set<std::string_view> warned_;
};

std::unique_ptr<FragmentExtractor> ConvertJsonToSql::extractor(const FlowFile& flowfile) const {
  return std::make_unique<StatementExtractor>(*this, flowfile);
}

std::unique_ptr<FragmentExtractor> ConvertJsonToSql::extractor_at(const Content& content, std::string_view bookmark,
                                                                  std::string_view plan) const {
  return std::make_unique<StatementExtractor>(*this, content, bookmark, plan);
}

}  // namespace

Spec convert_json_to_sql_spec() {
  const auto text = [](const char* name, const char* summary, bool is_required = false) {
    return PropertySpec{
        .name = name, .summary = summary, .required = is_required, .expressions = Expressions::flowfile};
  };
  return {
      .type = "ConvertJSONToSQL",
      .summary = "Makes an INSERT, UPDATE or DELETE for PutSQL from each JSON object, as NiFi 1 does.",
      .details =
          "The content is one object, or an array of them of any size. Each value becomes an argument in "
          "attributes, and a nested value becomes its JSON. Text that is too long for its column is left for the "
          "database to refuse, and is never cut. PutDatabaseRecord does the work of both processors, and is faster.",
      .properties =
          {connection_pool_property(pool_property),
           {.name = statement_type,
            .summary = "The statement to make. A DELETE matches all the fields of its object.",
            .type = PropertyType::choice,
            .required = true,
            .choices = {{"UPDATE"}, {"INSERT"}, {"DELETE"}, {type_from_attribute}}},
           text(table_name, "The table, whose columns are asked of the database.", true),
           text(catalog_name, "Its catalog, if that is not the connection's own."),
           text(schema_name, "Its schema, if that is not the connection's own."),
           {translate_names, "Whether a field matches a column in any letter case, and with or without underscores.",
            PropertyType::boolean, "true"},
           {.name = unmatched_field,
            .summary = "What to do with a field that matches no column.",
            .type = PropertyType::choice,
            .default_value = ignore_fields,
            .choices = {{ignore_fields}, {"Fail"}}},
           {.name = unmatched_column,
            .summary =
                "What to do if an object has no field for a column that needs a value or, in an UPDATE, for a key.",
            .type = PropertyType::choice,
            .default_value = fail_on_columns,
            .choices = {{ignore_columns}, {warn_of_columns}, {fail_on_columns}}},
           text(update_keys,
                "The columns by which an UPDATE finds its row, with commas between them. Without it, the "
                "primary key."),
           {quote_columns, "Whether to quote all column names, and not only those that need it.", PropertyType::boolean,
            "false"},
           {quote_table, "The same for each part of the table's name.", PropertyType::boolean, "false"},
           {.name = attribute_prefix,
            .summary = "What the names of the attributes start with. PutSQL reads those with `sql`.",
            .default_value = "sql",
            .expressions = Expressions::flowfile},
           {.name = cache_size,
            .summary = "How many tables' columns are remembered, each for two seconds.",
            .type = PropertyType::integer,
            .default_value = "100",
            .minimum = 0}},
      .relationships = {{"sql", "A fragment for each object, with its statement as the content."},
                        {"original", "The input, after its last fragment."},
                        {"failure",
                         "An input that is not such JSON, or does not fit the table. It gives no fragments."}},
      .writes = fragment_attribute_specs({{"sql.args.N.type", "The JDBC type of the `?` with the number N, from 1."},
                                          {"sql.args.N.value", "Its value, unless that is null."},
                                          {"sql.table", "The table's name."},
                                          {"sql.catalog", "The catalog's name, if one is given."},
                                          {"mime.type", "`text/plain`."}},
                                         0),
      .example = R"({"JDBC Connection Pool": "database", "Statement Type": "INSERT", "Table Name": "orders"})",
      .create = construct<ConvertJsonToSql>,
      .nifi = {.old_keys = {{"jts-quoted-identifiers", quote_columns},
                            {"jts-quoted-table-identifiers", quote_table},
                            {"jts-sql-param-attr-prefix", attribute_prefix}}},
  };
}

}  // namespace sluice::sql_module
