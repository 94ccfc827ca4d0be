#include <sluice/flows/modules/archive/excel/workbook_properties.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr auto file_type = "Input File Type";
constexpr auto protection = "Protection Type";

}  // namespace

std::vector<PropertySpec> workbook_properties() {
  return {{.name = required_sheets,
           .summary = "The names of the sheets to take, in order, with commas between them. A workbook that lacks one "
                      "fails. Without it, all sheets.",
           .expressions = Expressions::flowfile},
          {.name = file_type,
           .summary = "Only `XLSX` is supported.",
           .type = PropertyType::choice,
           .default_value = "XLSX",
           .choices = {{"XLSX"}, {"XLS"}}},
          {.name = protection,
           .summary = "Only `UNPROTECTED` is supported.",
           .type = PropertyType::choice,
           .default_value = "UNPROTECTED",
           .choices = {{"UNPROTECTED", "Unprotected"}, {"PASSWORD", "Password Protected"}}}};
}

void check_workbook_properties(Setup& setup) {
  if (setup.text(file_type) == "XLS") setup.refuse(file_type, "an .xls workbook cannot be read; save it as .xlsx");
  if (setup.text(protection) == "PASSWORD") {
    setup.refuse(protection, "a workbook with a password cannot be read; save it without one");
  }
}

}  // namespace sluice::archive_module::excel
