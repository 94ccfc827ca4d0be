#include <sluice/processor.hpp>

class AddNumber final : public sluice::Plain {
 public:
  explicit AddNumber(sluice::Setup& setup) : success_(setup.relationship("success")) {}

  bool keeps_state() const override { return true; }

  sluice::Relationship process(sluice::FlowFile& flowfile, sluice::Step& step) const override {
    const std::optional<sluice::StoredValue> last = step.state().get("last");
    const std::string number = std::to_string(last ? std::stoll(last->bytes) + 1 : 1);
    step.state().put("last", {number});
    flowfile.set("number", number);
    return success_;
  }

 private:
  sluice::Relationship success_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "AddNumber",
      .summary = "Numbers the flowfiles that pass it.",
      .relationships = {{"success", "Every flowfile."}},
      .writes = {{"number", "From 1, with no gap or repeat."}},
      .example = "{}",
      .create = sluice::construct<AddNumber>,
  });
}
