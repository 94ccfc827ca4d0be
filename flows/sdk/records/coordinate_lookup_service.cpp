#include <array>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/records/coordinate_lookup_service.hpp>

namespace sluice::records {
namespace {

class TextKeyTable final : public LookupTable {
 public:
  TextKeyTable(std::unique_ptr<CoordinateLookups> lookups, Step& step) : lookups_(std::move(lookups)), step_(step) {}

  std::optional<Value> find(std::string_view key, Arena& arena) const override {
    std::array members{Member{CoordinateLookups::only_key, Value::string(key)}};
    return lookups_->find(Value::object(members), step_, arena);
  }

 private:
  std::unique_ptr<CoordinateLookups> lookups_;
  Step& step_;
};

}  // namespace

std::shared_ptr<const LookupTable> CoordinateLookupService::open(const FlowFile& flowfile, Step& step) const {
  return std::make_shared<TextKeyTable>(open_coordinates(flowfile), step);
}

std::shared_ptr<const LookupTable> CoordinateLookupService::table(Environment& /*environment*/) const {
  throw Error("this lookup service answers only for a flowfile: call open() in place of table()");
}

}  // namespace sluice::records
