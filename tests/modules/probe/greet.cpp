// A processor and a service in a loadable module, which prints a line when it is loaded.

#include <cstdio>
#include <memory>
#include <string>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::probe_module {
namespace {

__attribute__((constructor)) void announce() { static_cast<void>(std::fputs("the probe is loaded\n", stderr)); }

struct Greeting final : Service {
  explicit Greeting(Setup& setup) : word(setup.text("Word")) {}

  std::string word;
};

class Greet final : public Plain {
 public:
  explicit Greet(Setup& setup)
      : greeting_(setup.service<Greeting>("Greeting")),
        name_(setup.expression("Name")),
        success_(setup.relationship("success")) {
    if (setup.text("Tone") == "rude") setup.refuse("Tone", "the module's own code refuses that");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    flowfile.set_content(step.store((greeting_ ? greeting_->word : "hi") + " " + name_.text(flowfile)));
    return success_;
  }

 private:
  std::shared_ptr<Greeting> greeting_;
  Expression name_;
  Relationship success_;
};

}  // namespace

Spec greeting_spec() {
  return {.type = "Greeting",
          .summary = "Holds a word.",
          .properties = {{.name = "Word", .summary = "The word.", .default_value = "hello", .is_secret = true}},
          .provides = "greeting",
          .create_service = construct_service<Greeting>};
}

Spec greet_spec() {
  return {
      .type = "Greet",
      .summary = "Writes a \"greeting\".",
      .details = "Two\nlines.",
      .properties = {{.name = "Greeting", .type = PropertyType::service, .service = "greeting"},
                     {.name = "Ignored", .names_failures = true},
                     {.name = "Name", .required = true, .expressions = Expressions::flowfile},
                     {.name = "Tone", .type = PropertyType::choice, .choices = {{"kind", "Kindly"}, {"rude"}}}},
      .dynamic_properties = PropertySpec{.name = "anything", .type = PropertyType::integer, .minimum = -3},
      .relationships = {{"success", "Every flowfile."}, {"never", "None.", true}},
      .writes = {{"nothing", "No attribute."}},
      .default_every = std::chrono::milliseconds(5),
      .example = R"({"Name": "world"})",
      .create = construct<Greet>,
  };
}

}  // namespace sluice::probe_module
