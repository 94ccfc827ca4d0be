#include <sstream>

#include <sluice/flows/sdk/records.hpp>
#include <sluice/processor.hpp>

namespace records = sluice::records;

class CountWords final : public records::RecordTransformer {
 public:
  explicit CountWords(sluice::Setup& setup) : RecordTransformer(setup), field_(setup.expression("Field")) {}

 private:
  Transform transform_for(records::RecordContext& context) const override {
    return [field = field_.text(context.flowfile())](records::Record& record) {
      const records::Value* value = record.fields.find(field);
      if (value == nullptr || value->is_null()) return false;  // drops the record
      if (!value->has_text()) throw sluice::Error("the field {} is not text", field);

      std::istringstream text{std::string(value->text())};
      std::int64_t words = 0;
      for (std::string word; text >> word;) ++words;
      record.arena.set(record.fields, "words", record.arena.integer(words));
      return true;
    };
  }

  sluice::Expression field_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add(records::RecordTransformer::complete({
      .type = "CountWords",
      .summary = "Gives each record the field `words`, and drops those that have no text.",
      .properties = {{.name = "Field",
                      .summary = "The field whose words are counted.",
                      .required = true,
                      .expressions = sluice::Expressions::flowfile}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Field": "title"})",
      .create = sluice::construct<CountWords>,
  }));
}
