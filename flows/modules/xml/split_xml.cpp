#include <array>
#include <map>
#include <span>
#include <vector>

#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::xml_module {
namespace {

constexpr auto split_depth = "Split Depth";

/// Small, because each fragment in a buffer repeats the namespaces that are declared around it.
constexpr std::size_t buffer_bytes = kibibytes(16).bytes;
constexpr ByteSize max_waiting_size = mebibytes(64);

/// A start tag as libxml2 reports it.
struct StartTag {
  const xmlChar* name;
  const xmlChar* prefix;
  std::span<const xmlChar*> namespaces;  ///< a prefix and a URI for each
  std::span<const xmlChar*> attributes;  ///< a name, a prefix, a URI, and the two ends of the value for each
};

/// The parser cannot start in the middle, so a bookmark is a number of fragments to skip.
class XmlExtractor final : public FragmentExtractor {
 public:
  XmlExtractor(Content content, std::uint64_t depth, std::uint64_t made)
      : content_(std::move(content)), depth_(depth), to_pass_(made), made_(made), parser_(handlers(), false) {
    if (content_.size() == 0) throw Error("the XML cannot be read: it is empty");
  }

  bool advance(FragmentBuilder& draft) override {
    const std::string_view unsent = std::string_view(text_).substr(sent_ > 0 ? ends_[sent_ - 1] : 0);
    if (sent_ < ends_.size()) {
      draft.write(unsent.substr(0, unsent.size() - (text_.size() - ends_[sent_++])));
      ++made_;
      draft.complete({});
      return true;
    }
    if (!unsent.empty()) draft.write(unsent);
    text_.clear();
    ends_.clear();
    sent_ = 0;
    if (offset_ == content_.size()) return false;

    std::array<char, buffer_bytes> buffer;
    const std::size_t size = content_.read(offset_, buffer);
    offset_ += size;
    waiting_bytes_ = 0;
    text_.reserve(2 * size);
    xmlParseChunk(parser_.context(), buffer.data(), static_cast<int>(size), offset_ == content_.size() ? 1 : 0);
    if (offset_ == content_.size()) parser_.note_unread_end();
    parser_.check();
    draft.count_work(size);
    return true;
  }

  std::string bookmark() const override { return Encoder().number(made_).take(); }
  std::string plan() const override { return Encoder().number(depth_).take(); }

 private:
  using Namespaces = std::map<std::string, std::string>;

  static XmlExtractor& of(void* context) {
    return *static_cast<XmlExtractor*>(static_cast<xmlParserCtxt*>(context)->sax->_private);
  }

  xmlSAXHandler handlers() {
    xmlSAXHandler sax{};
    sax.initialized = XML_SAX2_MAGIC;
    sax._private = this;
    sax.startElementNs = [](void* context, const xmlChar* name, const xmlChar* prefix, const xmlChar* /*uri*/,
                            int namespace_count, const xmlChar** namespaces, int attribute_count, int /*defaulted*/,
                            const xmlChar** attributes) {
      of(context).start({name,
                         prefix,
                         {namespaces, 2 * static_cast<std::size_t>(namespace_count)},
                         {attributes, 5 * static_cast<std::size_t>(attribute_count)}});
    };
    sax.endElementNs = [](void* context, const xmlChar* name, const xmlChar* prefix, const xmlChar* /*uri*/) {
      of(context).end(prefix, name);
    };
    sax.characters = sax.ignorableWhitespace = [](void* context, const xmlChar* text, int size) {
      of(context).characters({reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)});
    };
    sax.cdataBlock = [](void* context, const xmlChar* text, int size) {
      of(context).cdata({reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)});
    };
    return sax;
  }

  bool is_writing() const { return level_ > depth_ && to_pass_ == 0; }

  void start(const StartTag& tag) {
    if (!parser_.admits_element()) return;
    if (++level_ <= depth_) {
      Namespaces& declared = outer_.emplace_back();
      for (std::size_t at = 0; at < tag.namespaces.size(); at += 2) {
        declared.emplace(declaration_of(tag.namespaces[at]), formats::xml::xml_view(tag.namespaces[at + 1]));
      }
    }
    if (!is_writing()) return;

    const bool is_top = level_ == depth_ + 1;
    Namespaces inherited;
    if (is_top) {
      text_ += R"(<?xml version="1.0" encoding="UTF-8"?>)";
      for (const Namespaces& declared : outer_) {
        for (const auto& [name, uri] : declared) inherited[name] = uri;
      }
    }
    text_ += '<';
    write_name(tag.prefix, tag.name);
    for (std::size_t at = 0; at < tag.namespaces.size(); at += 2) {
      const std::string name = declaration_of(tag.namespaces[at]);
      write_attribute(name, formats::xml::xml_view(tag.namespaces[at + 1]));
      inherited.erase(name);
    }
    for (std::size_t at = 0; at < tag.attributes.size(); at += 5) {
      const std::span<const xmlChar*> one = tag.attributes.subspan(at, 5);
      write_attribute(formats::xml::qualified_name(one[1], one[0]),
                      {reinterpret_cast<const char*>(one[3]), static_cast<std::size_t>(one[4] - one[3])});
    }
    for (const auto& [name, uri] : inherited) {
      write_attribute(name, uri);
      waiting_bytes_ += name.size() + uri.size();
    }
    text_ += '>';
    if (waiting_bytes_ > max_waiting_size.bytes)
      parser_.refuse("its namespaces are too many to repeat in each fragment");
  }

  void end(const xmlChar* prefix, const xmlChar* name) {
    if (is_writing()) {
      text_ += "</";
      write_name(prefix, name);
      text_ += '>';
    }
    if (--level_ < depth_) {
      outer_.pop_back();
    } else if (level_ == depth_ && to_pass_ > 0) {
      --to_pass_;
    } else if (level_ == depth_) {
      ends_.push_back(text_.size());
    }
  }

  void characters(std::string_view text) {
    follows_return_ = false;
    if (is_writing()) formats::xml::append_escaped(text_, text, "<>&\"'\r", "<>&\"'");
  }

  /// The push parser leaves a CDATA section's line endings as they are, and XML has them all as LF.
  void cdata(std::string_view text) {
    std::string lines;
    bool follows_return = follows_return_;
    for (const char c : text) {
      if (c != '\n' || !follows_return) lines += c == '\r' ? '\n' : c;
      follows_return = c == '\r';
    }
    characters(lines);
    follows_return_ = follows_return;
  }

  static std::string declaration_of(const xmlChar* prefix) {
    return prefix != nullptr ? "xmlns:" + std::string(formats::xml::xml_view(prefix)) : "xmlns";
  }

  void write_name(const xmlChar* prefix, const xmlChar* name) {
    if (prefix != nullptr) text_.append(formats::xml::xml_view(prefix)).push_back(':');
    text_ += formats::xml::xml_view(name);
  }

  void write_attribute(std::string_view name, std::string_view value) {
    text_.append(" ").append(name).append("=\"");
    formats::xml::append_escaped(text_, value, "<>&\"'\r\n\t", "<>&\"'");
    text_ += '"';
  }

  Content content_;
  std::uint64_t depth_;
  std::uint64_t to_pass_;
  std::uint64_t made_;
  formats::xml::XmlParser parser_;
  std::uint64_t offset_ = 0;

  std::uint64_t level_ = 0;
  std::vector<Namespaces> outer_;  ///< what each element around the fragments declares
  bool follows_return_ = false;

  std::string text_;               ///< what the last buffer has added to fragments
  std::vector<std::size_t> ends_;  ///< of the fragments that end in it
  std::size_t sent_ = 0;           ///< of those
  std::uint64_t waiting_bytes_ = 0;
};

class SplitXml final : public ExtractingSplitter {
 public:
  explicit SplitXml(Setup& setup) : ExtractingSplitter(setup, "split", 0), depth_(setup.integer(split_depth)) {}

 private:
  std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const override {
    return std::make_unique<XmlExtractor>(flowfile.content(), depth_, 0);
  }

  std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                  std::string_view plan) const override {
    return std::make_unique<XmlExtractor>(content, Decoder(plan).number(),
                                          bookmark.empty() ? 0 : Decoder(bookmark).number());
  }

  std::uint64_t depth_;
};

}  // namespace

Spec split_xml_spec() {
  return {
      .type = "SplitXml",
      .summary = "Makes an XML document of each element at one depth.",
      .details =
          "A fragment is UTF-8, and declares the namespaces that were in force around it. Comments and processing "
          "instructions are left out. Memory does not grow with the file; elements may nest 1,000 deep, and one tag or "
          "comment may take 10 MB.",
      .properties = {{.name = split_depth,
                      .summary = "1 for the children of the top element, 2 for theirs, and so on.",
                      .type = PropertyType::integer,
                      .default_value = "1",
                      .minimum = 1}},
      .relationships = {{"split", "The fragments, in order."},
                        {"original", "The input, after its last fragment."},
                        {"failure", "An input that is not well-formed XML, or has a DOCTYPE. It gives no fragments."}},
      .writes = fragment_attribute_specs({}, 0),
      .example = R"({"Split Depth": 2})",
      .create = construct<SplitXml>,
  };
}

}  // namespace sluice::xml_module
