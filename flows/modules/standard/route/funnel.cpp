#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

class Funnel final : public Plain {
 public:
  explicit Funnel(Setup& setup) : success_(setup.relationship("success")) {}

  Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override { return success_; }

 private:
  Relationship success_;
};

}  // namespace

Spec funnel_spec() {
  return {
      .type = "Funnel",
      .summary = "Joins several connections into one, and changes nothing.",
      .relationships = {{"success", "Every flowfile."}},
      .example = "{}",
      .create = construct<Funnel>,
  };
}

}  // namespace sluice::standard_module
