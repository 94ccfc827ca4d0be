#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr AttributeKey index_key{"copy.index"};

class CopyJob final : public Resumable::Job {
 public:
  CopyJob(std::int64_t count, std::int64_t sent, Relationship success)
      : count_(count), sent_(sent), success_(success) {}

  std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
    while (sent_ < count_) {
      FlowFile copy = step.clone(flowfile);
      copy.set(index_key, DecimalText(++sent_).view());
      step.send(copy, success_);
      if (step.room() == 0) return std::nullopt;
    }
    flowfile.set(index_key, "0");
    return success_;
  }

  std::string position() const override { return Encoder().integer(count_).integer(sent_).take(); }

 private:
  std::int64_t count_;
  std::int64_t sent_;
  Relationship success_;
};

class DuplicateFlowFile final : public Resumable {
 public:
  explicit DuplicateFlowFile(Setup& setup)
      : count_(setup.expression("Number of Copies")), success_(setup.relationship("success")) {}

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view position, Step& /*step*/) const override {
    if (!position.empty()) {
      Decoder decoder(position);
      const std::int64_t count = decoder.integer();
      return std::make_unique<CopyJob>(count, decoder.integer(), success_);
    }
    const std::string text = count_.text(flowfile);
    const std::optional<std::int64_t> count = parse_integer(trim(text));
    if (!count) throw Error("Number of Copies is {}, and must be a whole number", quote(text));
    return std::make_unique<CopyJob>(*count, 0, success_);
  }

 private:
  Expression count_;
  Relationship success_;
};

}  // namespace

Spec duplicate_flow_file_spec() {
  return {
      .type = "DuplicateFlowFile",
      .summary = "Sends on a number of copies of each flowfile, and then the flowfile itself.",
      .details = "The copies share the content, and are made only as fast as the next queue takes them.",
      .properties = {{.name = "Number of Copies",
                      .summary = "How many, besides the original.",
                      .type = PropertyType::integer,
                      .default_value = "100",
                      .expressions = Expressions::flowfile,
                      .minimum = 0}},
      .relationships = {{"success", "The copies and the original."}},
      .writes = {{std::string(index_key.name()), "From 1 on the copies, and 0 on the original."}},
      .example = R"({"Number of Copies": 3})",
      .create = construct<DuplicateFlowFile>,
  };
}

}  // namespace sluice::standard_module
