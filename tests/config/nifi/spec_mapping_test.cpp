#include <algorithm>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <tests/support/flow_problems.hpp>

#include <sluice/config/flow/property_names.hpp>
#include <sluice/config/nifi/import.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::texts_of;

void convert_validate_card(NifiConversion& old) {
  old.insert_after("success", "tag", "UpdateAttribute", {{"brand", old.take("brand", "any")}});
}

/// The built-in types, and one such as a plugin would add.
Catalog catalog_with_check_card() {
  Catalog catalog = Catalog::built_in();
  Spec spec = *catalog.find("Funnel");
  spec.type = "CheckCard";
  spec.properties = {{.name = "Card Field"},
                     {.name = "Mode", .default_value = "strict", .dependents = {{"Tolerance", "lax", true}}},
                     {.name = "Tolerance"},
                     {.name = "Merchant"},
                     {.name = "Token", .is_secret = true}};
  spec.nifi = {.old_keys = {{"field", "Card Field"}},
               .dropped_keys = {{"Cache Size", "100"}},
               .defaults = {{"Mode", "lax", NifiVersion{1, 10}}},
               .companion_secrets = {{"Token", "Merchant"}},
               .predecessors = {{.type = "com.example.ValidateCard",
                                 .keys = {{"number", "Card Field"}},
                                 .relationships = {{"valid", "success"}},
                                 .convert = convert_validate_card}}};
  catalog.add(spec);
  return catalog;
}

/// Imports a processor "p" with those keys, whose relationship `on` leads to a funnel.
nifi::ImportedFlow imported(std::string_view keys, std::string_view on = "success") {
  const Catalog catalog = catalog_with_check_card();
  const std::string text = fmt::format(R"({{"flowContents": {{
    "processors": [{{"identifier": "1", "name": "p", {}}}], "funnels": [{{"identifier": "2"}}],
    "connections": [{{"source": {{"id": "1"}}, "destination": {{"id": "2"}}, "selectedRelationships": ["{}"]}}]}}}})",
                                       keys, on);
  return nifi::import_nifi(parse_json(text), "f", {.catalog = &catalog, .allow_loose_ends = true});
}

std::string properties_of(const nifi::ImportedFlow& flow, std::string_view processor) {
  const Json* json = flow.file.find("processors")->find(processor);
  return json != nullptr && json->find("properties") != nullptr ? to_text(*json->find("properties")) : "";
}

std::string normalized(std::string_view json) { return to_text(parse_json(json)); }

TEST(SpecMapping, RenamesKeysAndLeavesOutWhatHasNoEffect) {
  const auto flow = imported(
      R"("type": "org.apache.nifi.CheckCard", "properties": {"field": "pan", "Tolerance": "2", "Cache Size": "100"})");
  EXPECT_THAT(texts_of(flow.checked.problems), IsEmpty());
  EXPECT_EQ(properties_of(flow, "p"), normalized(R"({"Card Field": "pan"})"));
}

TEST(SpecMapping, KeepsTheDefaultOfAnOldRelease) {
  const auto flow = imported(
      R"("type": "org.apache.nifi.CheckCard", "bundle": {"version": "1.9.2"}, "properties": {"Tolerance": "2"})");
  EXPECT_EQ(properties_of(flow, "p"), normalized(R"({"Tolerance": "2", "Mode": "lax"})"));
}

TEST(SpecMapping, RefusesADroppedKeyThatIsNotHarmless) {
  const auto flow = imported(R"("type": "org.apache.nifi.CheckCard", "properties": {"Cache Size": "5"})");
  EXPECT_THAT(texts_of(flow.checked.problems), ElementsAre(HasSubstr(R"("Cache Size": it cannot be carried over)")));
}

TEST(SpecMapping, AsksForASecretWhoseCompanionIsSet) {
  const auto flow = imported(R"("type": "org.apache.nifi.CheckCard", "properties": {"Merchant": "m"})");
  EXPECT_THAT(texts_of(flow.checked.problems), ElementsAre(HasSubstr("SLUICE_P_TOKEN")));
}

TEST(SpecMapping, ReplacesAnExtensionThatASpecSucceeds) {
  const auto flow =
      imported(R"("type": "com.example.ValidateCard", "properties": {"number": "pan", "brand": "visa"})", "valid");
  EXPECT_THAT(texts_of(flow.checked.problems), IsEmpty());
  EXPECT_EQ(flow.file.find("processors")->find("p")->find("type")->text, "CheckCard");
  EXPECT_EQ(properties_of(flow, "p"), normalized(R"({"Card Field": "pan"})"));
  EXPECT_EQ(properties_of(flow, "p tag"), normalized(R"({"brand": "visa"})"));
}

TEST(SpecMapping, NamesOnlyPropertiesAndRelationshipsThatTheTypeHas) {
  const Catalog catalog = Catalog::built_in();
  std::set<std::string> predecessors;
  for (const auto& entry : catalog.specs()) {
    const Spec& spec = *entry.second;
    const auto expect_property = [&](const std::string& name) {
      EXPECT_NE(config::find_property(spec, name), nullptr) << spec.type << " has no property " << name;
    };
    const auto expect_relationship = [&](const std::string& name) {
      EXPECT_EQ(std::ranges::count(spec.relationships, name, &RelationshipSpec::name), 1) << spec.type << ": " << name;
    };
    const NifiMapping& mapping = spec.nifi;
    for (const auto& row : mapping.old_keys) expect_property(row.to);
    for (const auto& row : mapping.new_keys) expect_property(row.to);
    for (const auto& row : mapping.values) expect_property(row.property);
    for (const auto& row : mapping.defaults) expect_property(row.property);
    for (const auto& row : mapping.default_limits) expect_property(row.property);
    for (const auto& row : mapping.added_properties) expect_property(row.property);
    for (const auto& row : mapping.companion_secrets) expect_property(row.property);
    for (const auto& row : mapping.added_relationships) expect_relationship(row.relationship);
    for (const auto& name : mapping.terminated) expect_relationship(name);
    if (!mapping.listen_address.empty()) expect_property(mapping.listen_address);
    // With no property, the condition always holds.
    if (spec.primary_only_when && !spec.primary_only_when->property.empty()) {
      expect_property(spec.primary_only_when->property);
    }
    for (const auto& old : mapping.predecessors) {
      EXPECT_TRUE(predecessors.insert(old.type).second) << old.type << " has two successors";
      for (const auto& row : old.relationships) expect_relationship(row.to);
    }
  }
  EXPECT_FALSE(predecessors.empty());
}

}  // namespace
}  // namespace sluice
