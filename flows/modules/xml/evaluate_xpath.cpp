#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include <sluice/flows/modules/xml/xpath.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::xml_module {
namespace {

constexpr auto destination = "Destination";
constexpr auto to_content = "flowfile-content";
constexpr auto return_type = "Return Type";
constexpr auto allow_dtd = "Allow DTD";

/// One step of an XPath, such as comparing two sets of nodes, cannot be cancelled, and may take time quadratic in
/// the document's size. Up to this size that time is short.
constexpr ByteSize max_quick_size = kibibytes(64);

struct XPathQueries {
  using Results = std::vector<std::string>;

  /// One for each path, in the memory of `results`. Empty if nodes are wanted and one of the paths finds none.
  Results results_in(std::string_view text, const std::stop_token& stop, Results results) const {
    const XmlDocument document = XmlDocument::parse(text, allows_dtd);
    results.resize(paths.size());
    for (std::size_t index = 0; index < paths.size(); ++index) {
      const XPath& path = paths[index].second;
      if (!wants_nodes) {
        path.text_in(document, stop, results[index]);
      } else if (std::optional<std::string> node = path.node_in(document, stop)) {
        results[index] = std::move(*node);
      } else {
        return {};
      }
    }
    return results;
  }

  bool wants_nodes;
  bool allows_dtd;
  std::vector<std::pair<AttributeName, XPath>> paths;
};

class EvaluateXPath final : public Plain {
 public:
  explicit EvaluateXPath(Setup& setup)
      : writes_content_(setup.text(destination) == to_content),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    const std::vector<std::string> names = setup.dynamic_names();
    if (writes_content_ && names.size() != 1) {
      setup.refuse(destination, fmt::format("{} needs exactly one XPath, and there are {}", to_content, names.size()));
    }
    XPathQueries queries{
        .wants_nodes = setup.text(return_type) == "nodeset" || (setup.text(return_type) != "string" && writes_content_),
        .allows_dtd = setup.boolean(allow_dtd)};
    for (const std::string& name : names) {
      try {
        queries.paths.emplace_back(AttributeName(name), XPath(setup.text(name)));
      } catch (const Error& error) {
        setup.refuse(name, error.what());
      }
    }
    queries_ = std::make_shared<const XPathQueries>(std::move(queries));
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      XmlDocument::check_size(flowfile.size());
      thread_local XPathQueries::Results spare;
      XPathQueries::Results results =
          flowfile.size() <= max_quick_size.bytes
              ? queries_->results_in(step.read(flowfile), step.stop_token(), std::move(spare))
              : results_in_large(flowfile, step);
      if (results.empty()) return unmatched_;
      if (writes_content_) {
        flowfile.set_content(step.store(results.front()));
      } else {
        for (std::size_t index = 0; index < results.size(); ++index)
          flowfile.set(queries_->paths[index].first, results[index]);
      }
      std::erase_if(results, [](const std::string& result) { return result.capacity() > max_quick_size.bytes; });
      spare = std::move(results);
      return matched_;
    });
  }

 private:
  XPathQueries::Results results_in_large(const FlowFile& flowfile, Step& step) const {
    auto evaluate = [queries = queries_, text = flowfile.content().text(), stop = step.stop_token()] {
      return queries->results_in(text, stop, {});
    };
    return run_abandonable(std::move(evaluate), step.stop_token());
  }

  bool writes_content_;
  std::shared_ptr<const XPathQueries> queries_;  ///< an abandoned evaluation may outlive the processor
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec evaluate_xpath_spec() {
  return {
      .type = "EvaluateXPath",
      .summary = "Picks values out of XML content by XPath, into attributes or as the new content.",
      .details =
          "The language is XPath 1.0, with `upper-case`, `lower-case`, `ends-with`, `exists`, `empty` and "
          "`string-join`. An element in a namespace is found as `*:name`.\n\n"
          "The document is held in memory: it may take 128 MB and nest 1,000 deep. Nothing that it refers to is ever "
          "fetched, and it fails if it uses an entity besides XML's own five.",
      .properties = {{.name = destination,
                      .summary = "Whether the one XPath's result replaces the content, or each sets an attribute.",
                      .type = PropertyType::choice,
                      .default_value = to_content,
                      .choices = {{to_content}, {"flowfile-attribute"}}},
                     {.name = return_type,
                      .summary = "`string` is the text of the first node, or of a value. `nodeset` is the one node as "
                                 "XML. `auto-detect` is `nodeset` for the content and `string` for attributes.",
                      .type = PropertyType::choice,
                      .default_value = "auto-detect",
                      .choices = {{"auto-detect"}, {"nodeset"}, {"string"}}},
                     {.name = allow_dtd,
                      .summary = "Whether a document may have a DOCTYPE.",
                      .type = PropertyType::boolean,
                      .default_value = "false"}},
      .dynamic_properties = PropertySpec{.name = "attribute name", .summary = "An XPath."},
      .relationships = {{"matched", "Flowfiles with their new attributes or content."},
                        {"unmatched", "Flowfiles in which an XPath finds no node, when nodes are asked for."},
                        {"failure",
                         "Flowfiles that are not well-formed XML, or give several nodes or a value for one."}},
      .example = R"({"Destination": "flowfile-attribute", "id": "/order/@id", "city": "//address/city"})",
      .create = construct<EvaluateXPath>,
      .nifi = {.old_keys = {{"Validate DTD", "Allow DTD"}}, .defaults = {{"Allow DTD", "true", NifiVersion{1, 17}}}},
  };
}

}  // namespace sluice::xml_module
