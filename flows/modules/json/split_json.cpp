#include <sluice/flows/modules/json/extraction.hpp>
#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

constexpr auto path_property = "JsonPath Expression";

using json::Kind;
using StreamPlan = json::Path::StreamPlan;

struct SplitRules {
  SplitRules(std::string source, std::string null_text, ByteSize max_string)
      : source(std::move(source)), null_text(std::move(null_text)), max_string(max_string) {}

  std::string source;
  std::string null_text;
  ByteSize max_string;
  json::Path path{source};
  std::optional<StreamPlan> plan = path.stream_plan();
};

/// Follows the path's StreamPlan to its container, and takes the items there one at a time. Where the path must see a
/// whole value (an element for a filter, or at worst the document), that value is read as a tree and its matches are
/// sent from there.
class JsonExtractor final : public FragmentExtractor {
 public:
  JsonExtractor(std::shared_ptr<const SplitRules> rules, const Content& content, std::string_view bookmark)
      : rules_(std::move(rules)), content_(content), reader_(content, {.max_string = rules_->max_string}) {
    if (rules_->plan) selectors_ = rules_->plan->selectors;
    if (bookmark.empty()) return;
    Decoder in(bookmark);
    reader_.seek(json::Reader::Position::decode(in.text()));
    has_begun_ = has_arrived_ = true;
    if (const std::size_t sent = in.number(); sent > 0) {
      select();
      sent_ = sent;
    }
  }

  bool advance(FragmentBuilder& draft) override {
    const std::uint64_t start = reader_.position().offset;
    if (matches_ && sent_ < matches_.size()) {
      write_extracted(json::PathResult(&matches_[sent_++]), rules_->null_text, draft);
      draft.complete({});
    } else if (!std::exchange(has_begun_, true)) {
      reader_.begin_document();
      if (reader_.kind() == Kind::null) throw Error("the document must not be null");
      follow_route();
    } else if (reader_.depth() == 0) {
      reader_.end_document();
      if (!has_arrived_) throw_not_found();
      return false;
    } else if (reader_.next()) {
      reader_.depth() > selectors_.size() ? take_item(draft) : skip_or_descend();
    }
    draft.count_work(reader_.position().offset - start);
    return true;
  }

  std::string bookmark() const override {
    return Encoder().text((sent_ > 0 ? tree_start_ : reader_.position()).encode()).number(sent_).take();
  }

  std::string plan() const override {
    return Encoder().text(rules_->source).text(rules_->null_text).number(rules_->max_string.bytes).take();
  }

 private:
  [[noreturn]] void throw_not_found() const { throw Error("the path {} finds nothing", quote(rules_->source)); }
  [[noreturn]] void throw_not_an_array(Kind kind) const {
    throw Error("the path {} gives {}, and not an array", quote(rules_->source), json::describe(kind));
  }

  /// Handles a value that the selectors so far lead to.
  void follow_route() {
    const Kind kind = reader_.kind();
    if (reader_.depth() < selectors_.size()) {
      index_ = 0;
      return kind == (selectors_[reader_.depth()].name ? Kind::object : Kind::array) ? reader_.enter() : reader_.skip();
    }
    has_arrived_ = true;
    if (!rules_->plan) return select();
    if (kind == Kind::array) return reader_.enter();
    if (rules_->plan->items == StreamPlan::Items::selected) return select();
    if (rules_->plan->items == StreamPlan::Items::elements) throw_not_an_array(kind);
    kind == Kind::object ? reader_.enter() : reader_.skip();
  }

  void skip_or_descend() {
    const StreamPlan::Selector& selector = selectors_[reader_.depth() - 1];
    const bool has_selected_here = selectors_taken_ >= reader_.depth();
    if (selector.name ? reader_.key() != *selector.name : (has_selected_here || index_++ != selector.index))
      return reader_.skip();
    if (has_selected_here) {
      throw Error("the name {} comes twice in one object, the second time at {}", quote(reader_.key()),
                  reader_.location_of(reader_.position().offset));
    }
    selectors_taken_ = reader_.depth();
    follow_route();
  }

  void take_item(FragmentBuilder& draft) {
    if (rules_->plan->items == StreamPlan::Items::selected) return select();
    extract_next(reader_, content_, rules_->null_text, draft);
    draft.complete({});
  }

  /// Reads the next value, and finds the matches in it.
  void select() {
    tree_start_ = reader_.position();
    matches_ = {};
    sent_ = 0;
    json::recycle(tree_);
    if (reader_.depth() > selectors_.size()) {
      json::ValuePool::of_this_thread().make(tree_, Kind::array);
      tree_.array()->push_back(reader_.read());
    } else {
      tree_ = reader_.read();
    }
    matches_ = (rules_->plan ? rules_->plan->rest : rules_->path).find(tree_);
    if (!matches_) throw_not_found();
    if (!matches_.has_items()) throw_not_an_array(matches_.one()->kind());
  }

  std::shared_ptr<const SplitRules> rules_;
  std::span<const StreamPlan::Selector> selectors_;
  Content content_;
  json::Reader reader_;

  bool has_begun_ = false;
  bool has_arrived_ = false;
  std::size_t selectors_taken_ = 0;
  std::uint64_t index_ = 0;  ///< in the array that the selectors last entered

  json::Reader::Position tree_start_;
  json::Value tree_;
  json::PathResult matches_;
  std::size_t sent_ = 0;  ///< of the matches
};

class SplitJson final : public ExtractingSplitter {
 public:
  explicit SplitJson(Setup& setup) : ExtractingSplitter(setup, "split", 0) {
    if (!json_path_of(setup, path_property)) return;
    rules_ = std::make_shared<SplitRules>(setup.text(path_property), null_text_of(setup), max_string_of(setup));
  }

 private:
  std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const override {
    return std::make_unique<JsonExtractor>(rules_, flowfile.content(), "");
  }

  std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                  std::string_view plan) const override {
    Decoder in(plan);
    const SplitRules rules{std::string(in.text()), std::string(in.text()), {in.number()}};
    return std::make_unique<JsonExtractor>(std::make_shared<SplitRules>(rules), content, bookmark);
  }

  std::shared_ptr<const SplitRules> rules_;
};

}  // namespace

Spec split_json_spec() {
  return {
      .type = "SplitJson",
      .summary =
          "Makes a fragment of each item of the array or list that a [path](reference/json-path.md) finds in JSON "
          "content.",
      .details =
          "A string or number is written bare, and anything else as compact JSON. No bytes are copied where the input "
          "has them so already.\n\n"
          "Memory does not grow with the file if the path leads by names and indices to an array, and then ends or "
          "goes on with `*`, a filter or `..name`: `$`, `$.orders`, `$.orders[*].id`, `$.orders[?(@.total > 9)]`. Any "
          "other path, and a filter that reads from `$`, holds the whole document in memory.",
      .properties = {{.name = path_property, .summary = "The path of what to split.", .required = true},
                     null_text_property(),
                     max_string_property()},
      .relationships =
          {{"split", "The fragments, in order."},
           {"original", "The input, after its last fragment."},
           {"failure",
            "An input that is not one JSON document, or in which the path finds no array or list. It gives "
            "no fragments."}},
      .writes = fragment_attribute_specs({}, 0),
      .example = R"({"JsonPath Expression": "$.orders"})",
      .create = construct<SplitJson>,
  };
}

}  // namespace sluice::json_module
