#include <chrono>

#include <sluice/flows/modules/query/query_property.hpp>
#include <sluice/flows/modules/query/sql/tokens.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::query_module {
namespace {

PropertySpec digits_property(const char* name, const char* summary, const char* preset, std::int64_t minimum) {
  return {.name = name,
          .summary = summary,
          .type = PropertyType::integer,
          .default_value = preset,
          .expressions = Expressions::flowfile,
          .minimum = minimum};
}

}  // namespace

PropertySpec QueryProperty::precision_property(const char* summary) {
  return digits_property(default_precision, summary, "10", 1);
}

PropertySpec QueryProperty::scale_property() {
  return digits_property(default_scale, "How many of those follow the point.", "0", 0);
}

QueryProperty::QueryProperty(Setup& setup, const std::string& name, const std::vector<std::string>& tables)
    : precision_(setup.expression(default_precision)), scale_(setup.expression(default_scale)) {
  std::string query;
  for (const Expression& piece : setup.expression(name).pieces()) {
    const std::optional<std::string_view> text = piece.constant();
    query += text.value_or(std::string_view(&sql::placeholder, 1));
    if (!text) values_.push_back(piece);
  }
  statement_ = std::make_shared<sql::Statement>(std::move(query));
  try {
    statement_->check(tables);
  } catch (const Error& error) {
    setup.refuse(name, error.what());
  }
}

sql::Inputs QueryProperty::inputs_for(const FlowFile& flowfile, const records::ValueFormats& formats,
                                      Step& step) const {
  const auto number = [&](const Expression& property) { return parse_integer(trim(property.text(flowfile))); };
  const auto now = std::chrono::floor<std::chrono::milliseconds>(step.environment().time_of_day().time_since_epoch());
  sql::Inputs inputs{.now = time::Instant::of_millis(now.count()),
                     .default_precision = number(precision_).value_or(-1),
                     .default_scale = number(scale_).value_or(-1),
                     .formats = &formats};
  for (const Expression& value : values_) inputs.values.push_back(value.text(flowfile));
  return inputs;
}

}  // namespace sluice::query_module
