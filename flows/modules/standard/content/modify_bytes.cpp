#include <algorithm>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {
namespace {

/// A property that gives a size, which is parsed only once if it is constant.
class Offset {
 public:
  Offset(Setup& setup, std::string_view property) : source_(setup.expression(property)) {
    if (source_.constant()) fixed_ = setup.size(property);
  }

  std::uint64_t bytes(const FlowFile& flowfile) const {
    return (fixed_ ? *fixed_ : parse_size(source_.text(flowfile))).bytes;
  }

 private:
  Expression source_;
  std::optional<ByteSize> fixed_;
};

class ModifyBytes final : public Plain {
 public:
  explicit ModifyBytes(Setup& setup)
      : start_(setup, "Start Offset"),
        end_(setup, "End Offset"),
        removes_all_(setup.boolean("Remove All Content")),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& /*step*/) const override {
    const std::uint64_t size = flowfile.size();
    const std::uint64_t start = removes_all_ ? size : std::min(size, start_.bytes(flowfile));
    const std::uint64_t end = removes_all_ ? 0 : std::min(size - start, end_.bytes(flowfile));
    flowfile.set_content(flowfile.content().part(start, size - start - end));
    return success_;
  }

 private:
  Offset start_;
  Offset end_;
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
