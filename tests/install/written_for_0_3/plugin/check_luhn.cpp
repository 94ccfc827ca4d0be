#include <sluice/processor.hpp>

class CheckLuhn final : public sluice::Plain {
 public:
  explicit CheckLuhn(sluice::Setup& setup)
      : number_(setup.expression("Number")),
        valid_(setup.relationship("valid")),
        invalid_(setup.relationship("invalid")) {}

  sluice::Relationship process(sluice::FlowFile& flowfile, sluice::Step& step) const override {
    const std::string digits = number_.text(flowfile);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
      return step.fail("the number must be digits alone");
    }
    int sum = 0;
    for (std::size_t place = 0; place < digits.size(); ++place) {
      const int weighted = (digits[digits.size() - 1 - place] - '0') * (place % 2 == 0 ? 1 : 2);
      sum = (sum + weighted / 10 + weighted % 10) % 10;
    }
    return sum == 0 ? valid_ : invalid_;
  }

 private:
  sluice::Expression number_;
  sluice::Relationship valid_;
  sluice::Relationship invalid_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "CheckLuhn",
      .summary = "Routes by whether a number ends in the right Luhn check digit.",
      .properties = {{.name = "Number",
                      .summary = "The digits to check.",
                      .required = true,
                      .expressions = sluice::Expressions::flowfile}},
      .relationships = {{"valid", "It does."}, {"invalid", "It does not."}, {"failure", "It is no number."}},
      .example = R"({"Number": "${filename}"})",
      .create = sluice::construct<CheckLuhn>,
  });
}
