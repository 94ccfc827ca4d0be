#include <map>

#include <sluice/processor.hpp>

// The interface, which is all that a processor knows of the service.
class Dictionary : public sluice::Service {
 public:
  static constexpr auto kind = "dictionary";

  virtual std::optional<std::string> translate(const std::string& word) const = 0;
};

class FixedDictionary final : public Dictionary {
 public:
  explicit FixedDictionary(sluice::Setup& setup) {
    for (const std::string& word : setup.dynamic_names()) words_[word] = setup.text(word);
  }

  std::optional<std::string> translate(const std::string& word) const override {
    const auto found = words_.find(word);
    return found != words_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::map<std::string, std::string> words_;
};

class TranslateWord final : public sluice::Plain {
 public:
  explicit TranslateWord(sluice::Setup& setup)
      : dictionary_(setup.service<Dictionary>("Dictionary")), success_(setup.relationship("success")) {}

  sluice::Relationship process(sluice::FlowFile& flowfile, sluice::Step& step) const override {
    const std::optional<std::string> translation = dictionary_->translate(flowfile.get("word").text());
    if (!translation) return step.fail("the dictionary lacks its word");
    flowfile.set("translation", *translation);
    return success_;
  }

 private:
  std::shared_ptr<Dictionary> dictionary_;
  sluice::Relationship success_;
};

SLUICE_PLUGIN(catalog) {
  catalog.add({
      .type = "FixedDictionary",
      .summary = "A dictionary whose words are its properties.",
      .dynamic_properties = sluice::PropertySpec{.name = "A word", .summary = "Its translation."},
      .example = R"({"cat": "Katze"})",
      .provides = Dictionary::kind,
      .create_service = sluice::construct_service<FixedDictionary>,
  });
  catalog.add({
      .type = "TranslateWord",
      .summary = "Looks the attribute `word` up in a dictionary.",
      .properties = {{.name = "Dictionary",
                      .summary = "The service to ask.",
                      .type = sluice::PropertyType::service,
                      .required = true,
                      .service = Dictionary::kind}},
      .relationships = {{"success", "The word was found."}, {"failure", "It was not."}},
      .writes = {{"translation", "What the dictionary says."}},
      .example = R"({"Dictionary": "german"})",
      .create = sluice::construct<TranslateWord>,
  });
}
