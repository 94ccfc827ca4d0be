#include <sluice/flows/modules/query/enrichment_attributes.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::query_module {
namespace {

class ForkEnrichment final : public Plain {
 public:
  explicit ForkEnrichment(Setup& setup)
      : original_(setup.relationship("original")), enrichment_(setup.relationship("enrichment")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    Uuid::Text group;
    flowfile.set(enrichment_group_key, step.environment().random_uuid().text(group));
    FlowFile copy = step.clone(flowfile);
    copy.set(enrichment_role_key, enrichment_role);
    step.send(copy, enrichment_);
    flowfile.set(enrichment_role_key, original_role);
    return original_;
  }

 private:
  Relationship original_;
  Relationship enrichment_;
};

}  // namespace

Spec fork_enrichment_spec() {
  return {
      .type = "ForkEnrichment",
      .summary =
          "Makes a copy of a flowfile to fetch further data with, which JoinEnrichment then joins to the original.",
      .details = "See [Records](guides/records.md#joining-fetched-records).",
      .relationships = {{"original", "The flowfile. Lead it to JoinEnrichment."},
                        {"enrichment", "The copy. Replace its content by the further data, and lead it there too."}},
      .writes = {{std::string(enrichment_group_key.name()), "A random uuid, which is the same on both."},
                 {std::string(enrichment_role_key.name()), "`ORIGINAL` or `ENRICHMENT`."}},
      .example = "{}",
      .create = construct<ForkEnrichment>,
  };
}

}  // namespace sluice::query_module
