#include <sluice/processor.hpp>

class CountUp final : public sluice::Source {
 public:
  explicit CountUp(sluice::Setup& setup) : last_(setup.integer("Last")), success_(setup.relationship("success")) {}

  Next poll(sluice::Step& step) override {
    const std::optional<sluice::StoredValue> stored = step.state().get("sent");
    std::int64_t sent = stored ? std::stoll(stored->bytes) : 0;
    if (sent >= last_) return {Next::When::drained};

    while (sent < last_ && step.room() > 0) {
      sluice::FlowFile flowfile = step.create();
      flowfile.set_content(step.store(std::to_string(++sent)));
      step.send(flowfile, success_);
    }
    step.state().put("sent", {std::to_string(sent)});
    return {Next::When::continuing};
  }

 private:
  std::int64_t last_;
  sluice::Relationship success_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "CountUp",
      .summary = "Makes one flowfile for each number from 1 up, once.",
      .properties = {{.name = "Last",
                      .summary = "The number to stop at.",
                      .type = sluice::PropertyType::integer,
                      .required = true}},
      .relationships = {{"success", "A flowfile whose content is the number."}},
      .default_every = std::chrono::minutes(1),
      .example = R"({"Last": 100})",
      .create = sluice::construct<CountUp>,
  });
}
