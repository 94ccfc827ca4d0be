#include <algorithm>
#include <set>

#include <sluice/flows/modules/records/services/csv_lookup.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;

constexpr auto csv_file = "CSV File";
constexpr auto key_property = "Lookup Key Column";
constexpr auto ignore_duplicates = "Ignore Duplicates";

std::vector<std::string> read_header(formats::csv::Scanner& scanner) {
  Arena arena;
  if (!scanner.next(arena)) throw Error("it is empty, and needs a header");
  std::vector<std::string> names(scanner.cells().begin(), scanner.cells().end());
  while (!names.empty() && names.back().empty()) names.pop_back();
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw Error("two columns are named {}", quote(name));
  }
  return names;
}

std::size_t column_of(std::string_view name, const std::vector<std::string>& names,
                      const formats::csv::Scanner& scanner) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](const std::string& one) { return equals_ignoring_case(one, name); });
  }
  if (found != names.end()) return found - names.begin();
  std::string advice = scanner.separator_advice();
  if (advice.empty() && names.size() == 1) advice = formats::csv::title_advice;
  throw Error("the header, on line {}, has no column {}{}", scanner.line(), quote(name),
              advice.empty() ? "; " + suggest(name, {names.begin(), names.end()}) : advice);
}

}  // namespace

std::vector<PropertySpec> CsvLookup::properties() {
  std::vector<PropertySpec> all{
      {.name = csv_file, .summary = "The file's path.", .required = true, .expressions = Expressions::environment},
      {.name = key_property,
       .summary = "The column of the keys.",
       .required = true,
       .expressions = Expressions::environment},
      {ignore_duplicates, "Whether a key may come twice. Its last row then counts.", PropertyType::boolean, "true"},
      {.name = "Quote Mode",
       .summary = "How the file's writer chose what to quote. All are read alike.",
       .type = PropertyType::choice,
       .default_value = "MINIMAL",
       .choices = {{"ALL", "Quote All Values"},
                   {"MINIMAL", "Quote Minimal"},
                   {"NON_NUMERIC", "Quote Non-Numeric Values"},
                   {"NONE", "Do Not Quote Values"}}},
  };
  for (PropertySpec& property : CsvDialectProperties::properties()) {
    if (property.name == CsvDialectProperties::format_property) {
      property.choices.insert(property.choices.end(), {{"default", "Default Format"}, {"RFC4180"}});
    }
    all.push_back(std::move(property));
  }
  all.push_back(CsvDialectProperties::skip_property());
  return all;
}

CsvLookup::CsvLookup(Setup& setup)
    : key_column_(setup.text(key_property)),
      value_column_(setup.text(value_property)),
      ignores_duplicates_(setup.boolean(ignore_duplicates)),
      dialect_(setup),
      file_(csv_file, setup.text(csv_file), [this](Content content) { return read(std::move(content)); }) {}

std::shared_ptr<const LookupTable> CsvLookup::table(Environment& environment) const { return file_.get(environment); }

std::shared_ptr<const LookupTable> CsvLookup::read(Content content) const {
  formats::csv::Scanner scanner(std::move(content), dialect_.of({}), dialect_.charset());
  const std::vector<std::string> names = read_header(scanner);
  const std::size_t key = column_of(key_column_, names, scanner);
  const std::size_t value = value_column_.empty() ? 0 : column_of(value_column_, names, scanner);

  auto table = std::make_shared<MemoryLookupTable>();
  std::vector<Member> members;
  for (Arena arena; scanner.next(arena); arena.clear()) {
    std::span<const std::string_view> cells = scanner.cells();
    while (cells.size() > names.size() && cells.back().empty()) cells = cells.first(cells.size() - 1);
    if (cells.size() != names.size()) {
      throw Error("line {} has {} cells, but the header names {}{}", scanner.line(), cells.size(), names.size(),
                  scanner.escape_advice());
    }
    if (cells[key].empty()) throw Error("line {} has no key", scanner.line());
    members.clear();
    for (std::size_t index = 0; index < cells.size() && value_column_.empty(); ++index) {
      if (index != key) members.push_back({names[index], Value::string(cells[index])});
    }
    const bool is_new =
        table->put(cells[key], value_column_.empty() ? Value::object(members) : Value::string(cells[value]));
    if (!is_new && !ignores_duplicates_) throw Error("line {} repeats the key {}", scanner.line(), quote(cells[key]));
  }
  return table;
}

}  // namespace sluice::records_module
