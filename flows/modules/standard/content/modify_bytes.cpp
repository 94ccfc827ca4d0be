#include <algorithm>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

class ModifyBytes final : public Plain {
 public:
  explicit ModifyBytes(Setup& setup)
      : start_(setup.expression("Start Offset")),
        end_(setup.expression("End Offset")),
        removes_all_(setup.boolean("Remove All Content")),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& /*step*/) const override {
    const std::uint64_t size = flowfile.size();
    const std::uint64_t start = removes_all_ ? size : std::min(size, parse_size(start_.text(flowfile)).bytes);
    const std::uint64_t end = removes_all_ ? 0 : std::min(size - start, parse_size(end_.text(flowfile)).bytes);
    flowfile.set_content(flowfile.content().part(start, size - start - end));
    return success_;
  }

 private:
  Expression start_;
  Expression end_;
  bool removes_all_;
  Relationship success_;
};

PropertySpec offset_property(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::size,
          .default_value = "0 B",
          .expressions = Expressions::flowfile};
}

}  // namespace

Spec modify_bytes_spec() {
  return {
      .type = "ModifyBytes",
      .summary = "Removes bytes from the start and the end of the content, without copying the rest.",
      .properties = {offset_property("Start Offset", "How much to cut off the start."),
                     offset_property("End Offset", "How much to cut off the end."),
                     {"Remove All Content", "Whether to leave nothing at all.", PropertyType::boolean, "false"}},
      .relationships = {{"success", "The flowfile, with the remaining content, which may be empty."}},
      .example = R"({"Start Offset": "128 B"})",
      .create = construct<ModifyBytes>,
  };
}

}  // namespace sluice::standard_module
