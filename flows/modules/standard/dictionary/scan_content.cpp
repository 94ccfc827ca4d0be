#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/modules/standard/dictionary/term_finder.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto dictionary_file = "Dictionary File";
constexpr auto dictionary_encoding = "Dictionary Encoding";
constexpr AttributeKey term_key = "matching.term";

/// The search takes up to 17 bytes of memory for each byte of the terms.
constexpr ByteSize max_terms_size = mebibytes(16);

std::vector<std::string> text_terms(const Content& file) {
  std::vector<std::string> terms;
  for_each_line(file, [&](std::string_view line) { terms.emplace_back(line); });
  return terms;
}

std::vector<std::string> binary_terms(const Content& file) {
  constexpr std::size_t length_bytes = 4;
  const std::string bytes = file.text();
  std::vector<std::string> terms;
  for (std::string_view rest = bytes; !rest.empty();) {
    std::size_t length = 0;
    for (const char byte : rest.substr(0, length_bytes)) length = (length << 8U) | static_cast<unsigned char>(byte);
    if (length_bytes + length > rest.size())
      throw Error("it ends within term {}; for a file of lines, set {} to text", terms.size() + 1, dictionary_encoding);
    if (length > 0) terms.emplace_back(rest.substr(length_bytes, length));
    rest.remove_prefix(length_bytes + length);
  }
  return terms;
}

class ScanContent final : public Plain {
 public:
  explicit ScanContent(Setup& setup)
      : dictionary_(dictionary_file, setup.text(dictionary_file),
                    [is_text = setup.text(dictionary_encoding) == "text"](const Content& file) {
                      check_file_size(file, max_terms_size);
                      return std::make_shared<TermFinder>(is_text ? text_terms(file) : binary_terms(file));
                    }),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const std::shared_ptr<const TermFinder> finder = dictionary_.get(step.environment());
    TermFinder::State state = 0;
    for (TextSource source(flowfile, bytes_as_they_are_, step); !source.at_end();) {
      if (const std::optional<std::string_view> term = finder->find(source.read(), state)) {
        flowfile.set(term_key, repair_utf8(*term, *Pooled<std::string>()));
        return matched_;
      }
    }
    return unmatched_;
  }

 private:
  WatchedFile<TermFinder> dictionary_;
  codecs::ContentCharset bytes_as_they_are_{"UTF-8"};
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec scan_content_spec() {
  return {
      .type = "ScanContent",
      .summary = "Routes by whether the content contains any term of a dictionary file.",
      .details = fmt::format("Terms are compared byte for byte, anywhere in content of any size. The dictionary may "
                             "have 16 MB. {}",
                             dictionary_file_details),
      .properties = {{.name = dictionary_file, .summary = "The file's path.", .required = true},
                     {.name = dictionary_encoding,
                      .summary = "With `text`, each line is a term. With `binary`, each term follows its length, "
                                 "which takes four bytes with the high byte first.",
                      .type = PropertyType::choice,
                      .default_value = "text",
                      .choices = {{"text"}, {"binary"}}}},
      .relationships = {{"matched", "The content has a term."}, {"unmatched", "It has none."}},
      .writes = {{"matching.term", "The term that ends first in the content."}},
      .example = R"({"Dictionary File": "blocked-words.txt"})",
      .create = construct<ScanContent>,
  };
}

}  // namespace sluice::standard_module
