#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records_module {
namespace {

class SimpleKeyValueLookupService final : public records::LookupService {
 public:
  explicit SimpleKeyValueLookupService(Setup& setup) {
    for (const std::string& key : setup.dynamic_names()) table_->put(key, records::Value::string(setup.text(key)));
  }

  std::shared_ptr<const records::LookupTable> table(Environment& /*environment*/) const override { return table_; }

 private:
  std::shared_ptr<records::MemoryLookupTable> table_ = std::make_shared<records::MemoryLookupTable>();
};

}  // namespace

Spec simple_key_value_lookup_service_spec() {
  return {
      .type = "SimpleKeyValueLookupService",
      .summary = "Looks up strings in a table that the flow file lists.",
      .dynamic_properties = PropertySpec{.name = "a key", .summary = "Its value.", .may_be_empty = true},
      .example = R"({"NO": "Norway", "PE": "Peru"})",
      .provides = records::LookupService::kind,
      .create_service = construct_service<SimpleKeyValueLookupService>,
  };
}

}  // namespace sluice::records_module
