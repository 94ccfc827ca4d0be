#include <algorithm>
#include <cstring>
#include <random>
#include <span>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr AttributeKey mime_type_key{"mime.type"};
constexpr std::uint64_t piece_bytes = kibibytes(256).bytes;
constexpr std::string_view text_alphabet =
    "\t\n !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ^_abcdefghijklmnopqrstuvwxyz";

class GenerateFlowFile final : public Source {
 public:
  explicit GenerateFlowFile(Setup& setup)
      : size_(setup.expression("File Size")),
        batch_size_(setup.integer("Batch Size")),
        is_text_(setup.text("Data Format") == "Text"),
        unique_(setup.boolean("Unique FlowFiles")),
        charset_(setup.text("Character Set")),
        mime_type_(setup.text("Mime Type")),
        success_(setup.relationship("success")) {
    if (setup.has("Custom Text")) custom_text_ = setup.expression("Custom Text");
    if (custom_text_ && (unique_ || !is_text_)) {
      setup.refuse("Custom Text", "it needs Data Format to be Text and Unique FlowFiles to be false");
    }
    try {
      encode_text("", charset_);
    } catch (const Error& error) {
      setup.refuse("Character Set", error.what());
    }
    for (const std::string& name : setup.dynamic_names()) {
      attributes_.push_back({AttributeName(name), setup.expression(name)});
    }
  }

  bool generates() const override { return true; }

  Next poll(Step& step) override {
    if (!random_) random_.emplace(step.environment().random_uuid().low);
    if (left_in_batch_ == 0) begin_batch(step);
    for (; left_in_batch_ > 0 && step.room() > 0; --left_in_batch_) {
      FlowFile flowfile = step.create();
      flowfile.set_content(unique_ ? random_content(step) : *shared_);
      for (const Attribute& attribute : attributes_) flowfile.set(attribute.name, attribute.value);
      if (!mime_type_.empty()) flowfile.set(mime_type_key, mime_type_);
      step.send(flowfile, success_);
    }
    return {left_in_batch_ > 0 ? Next::When::continuing : Next::When::drained};
  }

 private:
  struct Attribute {
    AttributeName name;
    Expression expression;
    std::string value;  ///< for this batch
  };

  void begin_batch(Step& step) {
    if (custom_text_ && !(shared_ && custom_text_->constant())) {
      shared_ = step.store(encode_text(custom_text_->text({}), charset_));
    }
    if (!shared_ && !unique_) shared_ = random_content(step);
    for (Attribute& attribute : attributes_) attribute.value = attribute.expression.text({});
    left_in_batch_ = batch_size_;
  }

  Content random_content(Step& step) {
    const Pooled<std::string> buffer;
    std::string& piece = *buffer;
    if (!bytes_ || !size_.constant()) bytes_ = parse_size(size_.text({})).bytes;
    for (std::uint64_t left = *bytes_; left > 0; left -= piece.size()) {
      if (step.stop_token().stop_requested()) throw Stopped();
      piece.resize(std::min(left, piece_bytes));
      fill(piece);
      step.content().write(piece);
    }
    return step.content().finish();
  }

  void fill(std::string& piece) {
    const std::span<char> bytes(piece);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      const std::uint64_t bits = (*random_)();
      std::memcpy(&bytes[at], &bits, std::min(sizeof bits, bytes.size() - at));
    }
    if (!is_text_) return;
    for (char& byte : bytes) byte = text_alphabet[(static_cast<unsigned char>(byte) * text_alphabet.size()) >> 8U];
  }

  Expression size_;
  std::int64_t batch_size_;
  bool is_text_;
  bool unique_;
  std::optional<Expression> custom_text_;
  std::string charset_;
  std::string mime_type_;
  std::vector<Attribute> attributes_;
  Relationship success_;

  std::optional<std::mt19937_64> random_;
  std::optional<std::uint64_t> bytes_;  ///< what `size_` last gave
  std::optional<Content> shared_;
  std::int64_t left_in_batch_ = 0;
};

}  // namespace

Spec generate_flow_file_spec() {
  return {
      .type = "GenerateFlowFile",
      .summary = "Makes flowfiles with random or given content, to try out a flow or to trigger one on a schedule.",
      .details =
          "It makes one batch a minute unless the flow sets `every`, and one batch in all under `--once`. Expressions "
          "in `Custom Text` and in attributes are evaluated once for each batch.",
      .properties =
          {
              {.name = "File Size",
               .summary = "How much random content each flowfile has.",
               .type = PropertyType::size,
               .default_value = "0B",
               .expressions = Expressions::environment},
              {.name = "Batch Size",
               .summary = "How many flowfiles each scheduled run makes.",
               .type = PropertyType::integer,
               .default_value = "1",
               .minimum = 1},
              {.name = "Data Format",
               .summary = "Whether random content is any bytes, or ASCII letters, digits, punctuation and white space.",
               .type = PropertyType::choice,
               .default_value = "Text",
               .choices = {{"Binary"}, {"Text"}}},
              {"Unique FlowFiles", "Gives each flowfile random content of its own. Otherwise all share one copy.",
               PropertyType::boolean, "false"},
              {.name = "Custom Text",
               .summary = "The content, in place of random text of `File Size`.",
               .expressions = Expressions::environment,
               .may_hold_secret = true},
              {"Character Set", "How `Custom Text` becomes bytes.", PropertyType::text, "UTF-8"},
              {"Mime Type", "A value for the attribute `mime.type`."},
          },
      .dynamic_properties = PropertySpec{.name = "An attribute's name",
                                         .summary = "Its value on every flowfile.",
                                         .expressions = Expressions::environment,
                                         .may_be_empty = true,
                                         .is_attribute_value = true},
      .relationships = {{"success", "The new flowfiles."}},
      .writes = {{"mime.type", "`Mime Type`, if that is set."}},
      .default_every = std::chrono::minutes(1),
      .example = R"({"Custom Text": "hello", "Batch Size": 3, "greeting.language": "en"})",
      .create = construct<GenerateFlowFile>,
      .nifi = {.old_keys = {{"character-set", "Character Set"},
                            {"generate-ff-custom-text", "Custom Text"},
                            {"mime-type", "Mime Type"}}},
  };
}

}  // namespace sluice::standard_module
