#include <deque>
#include <optional>

#include <sluice/flows/modules/standard/text/search_pattern.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto requirement = "Match Requirement";
constexpr auto buffer_size = "Content Buffer Size";
constexpr auto exactly = "content must match exactly";

constexpr AttributeKey route_key{"RouteOnContent.Route"};

class RouteOnContent final : public Plain {
 public:
  explicit RouteOnContent(Setup& setup)
      : charset_(read_charset(setup)),
        limit_(setup.has(buffer_size) ? std::optional(setup.size(buffer_size)) : std::nullopt),
        test_(setup.text(requirement) == exactly ? &Matcher::matches : &Matcher::find),
        unmatched_(setup.relationship("unmatched")) {
    for (const std::string& name : setup.dynamic_names()) {
      try {
        routes_.emplace_back(setup, name);
      } catch (const Error& error) {
        setup.refuse(name, error.what());
      }
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const Pooled<std::string> buffer;
    const codecs::ValidText text = read_for_search(flowfile, charset_, limit_, buffer_size, step, *buffer);
    const Route* first = nullptr;
    for (const Route& route : routes_) {
      std::optional<Regex> room;
      if (!holds(route.pattern.for_flowfile(flowfile, room), text)) continue;
      if (first == nullptr) {
        first = &route;
      } else {
        FlowFile clone = step.clone(flowfile);
        clone.set(route_key, route.name);
        step.send(clone, route.relationship);
      }
    }
    flowfile.set(route_key, first != nullptr ? std::string_view(first->name) : "unmatched");
    return first != nullptr ? first->relationship : unmatched_;
  }

 private:
  struct Route {
    Route(Setup& setup, const std::string& name)
        : name(name), relationship(setup.relationship(name)), pattern(setup.expression(name)) {}

    std::string name;
    Relationship relationship;
    SearchPattern pattern;
  };

  bool holds(const Regex& regex, const codecs::ValidText& valid) const {
    Matcher matcher(regex, valid.text, valid.form);
    if ((matcher.*test_)()) return true;
    // A pattern may be there to find a byte order mark, or know nothing of one.
    if (!valid.text.starts_with(codecs::utf8_bom)) return false;
    matcher.reset(codecs::without_bom(valid.text), valid.form);
    return (matcher.*test_)();
  }

  codecs::ContentCharset charset_;
  std::optional<ByteSize> limit_;
  bool (Matcher::*test_)();
  std::deque<Route> routes_;
  Relationship unmatched_;
};

}  // namespace

Spec route_on_content_spec() {
  return {
      .type = "RouteOnContent",
      .summary = "Chooses where each flowfile goes by regular expressions on its content.",
      .details = "A flowfile takes the first relationship that it matches, and a clone takes each of the others.",
      .properties = {{.name = requirement,
                      .summary = "Whether a pattern must match all of the text, or some part.",
                      .type = PropertyType::choice,
                      .default_value = exactly,
                      .choices = {{exactly}, {"content must contain match"}}},
                     character_set_spec(),
                     {.name = buffer_size,
                      .summary = "If set, only this much of the start of the content is looked at. Otherwise all of it "
                                 "is, and more than 256 MB makes a dead letter.",
                      .type = PropertyType::size}},
      .dynamic_properties =
          PropertySpec{.name = "relationship name",
                       .summary = "A regular expression. What a `${...}` in it yields is matched as plain text.",
                       .expressions = Expressions::flowfile},
      .relationships = {{"unmatched", "Flowfiles that match no pattern."}},
      .writes = {{std::string(route_key.name()), "The relationship that the flowfile took."}},
      .example = R"({"Match Requirement": "content must contain match", "errors": "ERROR|FATAL"})",
      .create = construct<RouteOnContent>,
      .nifi = {.default_limits = {{"Content Buffer Size", "1 MB"}}},
  };
}

}  // namespace sluice::standard_module
