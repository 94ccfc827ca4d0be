#include <span>

#include <sluice/flows/modules/json/extraction.hpp>
#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/modules/json/small_content.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

constexpr auto destination = "Destination";
constexpr auto to_content = "flowfile-content";
constexpr auto return_type = "Return Type";
constexpr auto not_found = "Path Not Found Behavior";

using json::Kind;
using StreamPlan = json::Path::StreamPlan;

/// Consumes the reader's next value, and returns the position in it that the selectors lead to.
std::optional<json::Reader::Position> locate(json::Reader& reader, std::span<const StreamPlan::Selector> selectors) {
  std::optional<json::Reader::Position> place;
  if (selectors.empty()) place = reader.position();
  if (selectors.empty() || reader.kind() != (selectors.front().name ? Kind::object : Kind::array)) {
    reader.skip();
    return place;
  }
  reader.enter();
  for (std::uint64_t index = 0; reader.next(); ++index) {
    if (selectors.front().name ? reader.key() == *selectors.front().name : index == selectors.front().index) {
      place = locate(reader, selectors.subspan(1));
    } else {
      reader.skip();
    }
  }
  return place;
}

/// The `Out` of extraction.hpp that builds the new content.
struct NewContent {
  void write(std::string_view bytes) { writer.write(bytes); }
  void append(const Content& part) { existing = part; }
  Content finish() { return existing ? *existing : writer.finish(); }

  ContentWriter& writer;
  std::optional<Content> existing;
};

class EvaluateJsonPath final : public Plain {
 public:
  explicit EvaluateJsonPath(Setup& setup)
      : writes_content_(setup.text(destination) == to_content),
        needs_scalars_(setup.text(return_type) == "scalar" || (setup.text(return_type) != "json" && !writes_content_)),
        warns_(setup.text(not_found) == "warn"),
        skips_(setup.text(not_found) == "skip"),
        null_text_(null_text_of(setup)),
        max_string_(max_string_of(setup)),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    const std::vector<std::string> names = setup.dynamic_names();
    if (writes_content_ && names.size() != 1) {
      setup.refuse(destination, fmt::format("{} needs exactly one path, and there are {}: add one, or choose "
                                            "flowfile-attribute",
                                            to_content, names.size()));
    }
    for (const std::string& name : names) {
      const std::optional<json::Path> path = json_path_of(setup, name);
      if (!path) continue;
      queries_.push_back({AttributeName(name), *path});
      projection_.keep(path->scope());
      has_plain_paths_ = has_plain_paths_ && path->is_plain();
      stream_plan_ = path->stream_plan();
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      if (has_plain_paths_ && !writes_content_) {
        if (const json::Token* document = scan_content(flowfile, step, max_string_)) {
          return fill_attributes(*document, flowfile, step);
        }
      }
      json::Reader reader = content_reader(flowfile, step, max_string_);
      reader.begin_document();
      if (reader.kind() == Kind::null) throw Error("the document must not be null");
      return writes_content_ ? fill_content(reader, flowfile, step) : fill_attributes(reader, flowfile, step);
    });
  }

 private:
  struct Query {
    AttributeName name;
    json::Path path;
  };

  void check_kind(const Query& query, bool is_scalar) const {
    if (is_scalar || !needs_scalars_) return;
    throw Error("the path of {} gives an array or object: set {} to json", quote(query.name.name()), return_type);
  }

  json::PathResult find(const Query& query, const json::Value& document) const {
    json::PathResult found = query.path.find(document);
    if (found) check_kind(query, found.one() != nullptr && !found.one()->is_container());
    return found;
  }

  Relationship fill_content(json::Reader& reader, FlowFile& flowfile, Step& step) const {
    NewContent out{step.content()};
    if (stream_plan_ && stream_plan_->items == StreamPlan::Items::elements) {
      const std::optional<json::Reader::Position> place = locate(reader, stream_plan_->selectors);
      reader.end_document();
      if (!place) return unmatched_;
      reader.seek(*place);
      check_kind(queries_.front(), reader.kind() < Kind::array);
      extract_next(reader, flowfile.content(), null_text_, out);
    } else {
      json::Value document = reader.read(&projection_);
      reader.end_document();
      const json::PathResult found = find(queries_.front(), document);
      if (!found) return unmatched_;
      write_extracted(found, null_text_, out);
      json::recycle(document);
    }
    flowfile.set_content(out.finish());
    return matched_;
  }

  /// The content is not replaced, so any values after the first are not lost. They only have to be valid JSON.
  Relationship fill_attributes(json::Reader& reader, FlowFile& flowfile, Step& step) const {
    json::Value document = reader.read(&projection_);
    while (reader.next()) reader.skip();
    // Every path must have succeeded before an attribute changes.
    thread_local std::vector<json::PathResult> spare;
    std::vector<json::PathResult> results = std::move(spare);
    for (const Query& query : queries_) results.push_back(find(query, document));
    for (std::size_t index = 0; index < results.size(); ++index) set(queries_[index], results[index], flowfile, step);
    results.clear();
    spare = std::move(results);
    json::recycle(document);
    return matched_;
  }

  /// The same for plain paths in a small document, of which only the containers that they find become trees.
  Relationship fill_attributes(const json::Token& document, FlowFile& flowfile, Step& step) const {
    thread_local std::vector<const json::Token*> results;
    results.clear();
    for (const Query& query : queries_) {
      const json::Token* found = results.emplace_back(query.path.find(document));
      if (found != nullptr) check_kind(query, !found->is_container());
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      const json::Token* found = results[index];
      if (found == nullptr) {
        set(queries_[index], {}, flowfile, step);
      } else if (!found->is_container()) {
        flowfile.set(queries_[index].name, found->kind == Kind::null ? std::string_view(null_text_) : found->text());
      } else {
        json::Value tree = json::build_tree(*found);
        set(queries_[index], json::PathResult(&tree), flowfile, step);
        json::recycle(tree);
      }
    }
    return matched_;
  }

  void set(const Query& query, const json::PathResult& found, FlowFile& flowfile, Step& step) const {
    if (!found) {
      if (warns_) step.log(LogLevel::warn, fmt::format("the path of {} finds nothing", quote(query.name.name())));
      if (!skips_) flowfile.set(query.name, "");
    } else if (found.one() != nullptr && !found.one()->is_container()) {
      flowfile.set(query.name, bare_text(*found.one(), null_text_));
    } else {
      json::JsonWriter writer;
      found.write(writer);
      flowfile.set(query.name, writer.text());
    }
  }

  bool writes_content_;
  bool needs_scalars_;
  bool has_plain_paths_ = true;
  bool warns_;
  bool skips_;
  std::string null_text_;
  ByteSize max_string_;
  std::vector<Query> queries_;
  json::Projection projection_;
  std::optional<StreamPlan> stream_plan_;  ///< of the one path that gives the content
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec evaluate_json_path_spec() {
  return {
      .type = "EvaluateJsonPath",
      .summary =
          "Picks values out of JSON content by [paths](reference/json-path.md), into attributes or as the new content.",
      .details =
          "A string or number is written bare, and anything else as compact JSON. Only the members that the paths "
          "name are held in memory, and content that a path of names and indices picks may be of any size. Attributes "
          "come from the first value of the content, which further JSON values may follow.",
      .properties = {{.name = destination,
                      .summary = "Whether the one path's result replaces the content, or each path sets an attribute.",
                      .type = PropertyType::choice,
                      .default_value = to_content,
                      .choices = {{to_content}, {"flowfile-attribute"}}},
                     {.name = return_type,
                      .summary = "With `scalar`, an array or object fails. `auto-detect` is `json` for the content and "
                                 "`scalar` for attributes.",
                      .type = PropertyType::choice,
                      .default_value = "auto-detect",
                      .choices = {{"auto-detect"}, {"json"}, {"scalar"}}},
                     {.name = not_found,
                      .summary =
                          "For an attribute whose path finds nothing: make it empty, do so with a warning in the "
                          "log, or leave it alone.",
                      .type = PropertyType::choice,
                      .default_value = "ignore",
                      .choices = {{"ignore"}, {"warn"}, {"skip"}}},
                     null_text_property(),
                     max_string_property()},
      .dynamic_properties = PropertySpec{.name = "attribute name", .summary = "A JSON path."},
      .relationships = {{"matched", "Flowfiles with their new attributes or content."},
                        {"unmatched", "Flowfiles in which the path for the content finds nothing."},
                        {"failure", "Flowfiles that are not JSON, or give a result of the wrong kind."}},
      .example = R"({"Destination": "flowfile-attribute", "id": "$.id", "city": "$.address.city"})",
      .create = construct<EvaluateJsonPath>,
  };
}

}  // namespace sluice::json_module
