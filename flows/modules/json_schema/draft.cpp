#include <algorithm>
#include <array>

#include <sluice/flows/modules/json_schema/draft.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

struct DraftNames {
  const char* value;
  const char* display_name;
  const char* address;
};

/// In the order of Draft.
constexpr auto drafts = std::to_array<DraftNames>({
    {"DRAFT_4", "Draft 4", "://json-schema.org/draft-04/schema"},
    {"DRAFT_6", "Draft 6", "://json-schema.org/draft-06/schema"},
    {"DRAFT_7", "Draft 7", "://json-schema.org/draft-07/schema"},
    {"DRAFT_2019_09", "Draft 2019-09", "://json-schema.org/draft/2019-09/schema"},
    {"DRAFT_2020_12", "Draft 2020-12", "://json-schema.org/draft/2020-12/schema"},
});

}  // namespace

PropertySpec draft_property_rules() {
  PropertySpec rules{.name = draft_property,
                     .summary = "The draft of a schema that has no `$schema`.",
                     .type = PropertyType::choice,
                     .default_value = drafts.back().value};
  for (const DraftNames& draft : drafts) rules.choices.push_back({draft.value, draft.display_name});
  return rules;
}

Draft draft_of(const Setup& setup) {
  return static_cast<Draft>(std::ranges::find(drafts, setup.text(draft_property), &DraftNames::value) - drafts.begin());
}

Draft draft_named(std::string_view uri) {
  if (uri.ends_with('#')) uri.remove_suffix(1);
  const auto* const found = std::ranges::find_if(drafts, [&](const auto& one) { return uri.ends_with(one.address); });
  if (found == drafts.end()) throw Error("$schema is {}, which is none of the drafts 4 to 2020-12", quote(uri));
  return static_cast<Draft>(found - drafts.begin());
}

std::string_view name_of(Draft draft) { return drafts.at(static_cast<std::size_t>(draft)).display_name; }

}  // namespace sluice::json_schema_module
