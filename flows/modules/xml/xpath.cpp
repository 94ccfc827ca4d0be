#include <algorithm>
#include <array>
#include <atomic>
#include <new>
#include <unordered_map>

#include <libxml/xpath.h>
#include <libxml/xpathInternals.h>
#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <sluice/flows/modules/xml/xpath.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::xml_module {
namespace {

using Result = formats::xml::XmlPointer<xmlXPathObject, xmlXPathFreeObject>;
using Compiled = formats::xml::XmlPointer<xmlXPathCompExpr, xmlXPathFreeCompExpr>;

/// For one thread. Those of processors that are gone are dropped when there are this many.
constexpr std::size_t max_compiled_paths = 1024;

/// Predicates nested in each other multiply the work.
constexpr unsigned long max_operations = 1'000'000'000;

std::string taken(xmlChar* text) {
  std::string copy(formats::xml::xml_view(text));
  xmlFree(text);
  return copy;
}

bool has_arity(xmlXPathParserContext* parser, int count, int wanted) {
  if (count != wanted) xmlXPathErr(parser, XPATH_INVALID_ARITY);
  return count == wanted;
}

template <bool is_upper>
void change_case(xmlXPathParserContext* parser, int count) {
  if (!has_arity(parser, count, 1)) return;
  auto text = icu::UnicodeString::fromUTF8(taken(xmlXPathPopString(parser)));
  std::string changed;
  (is_upper ? text.toUpper(icu::Locale::getRoot()) : text.toLower(icu::Locale::getRoot())).toUTF8String(changed);
  valuePush(parser, xmlXPathNewString(formats::xml::xml_text(changed)));
}

void ends_with(xmlXPathParserContext* parser, int count) {
  if (!has_arity(parser, count, 2)) return;
  const std::string end = taken(xmlXPathPopString(parser));
  valuePush(parser, xmlXPathNewBoolean(taken(xmlXPathPopString(parser)).ends_with(end) ? 1 : 0));
}

template <bool wants_any>
void has_nodes(xmlXPathParserContext* parser, int count) {
  if (!has_arity(parser, count, 1)) return;
  const Result argument(valuePop(parser));
  const bool has_any = argument && (argument->type != XPATH_NODESET || xmlXPathCastToBoolean(argument.get()) != 0);
  valuePush(parser, xmlXPathNewBoolean(has_any == wants_any ? 1 : 0));
}

void string_join(xmlXPathParserContext* parser, int count) {
  if (!has_arity(parser, count, 2)) return;
  const std::string separator = taken(xmlXPathPopString(parser));
  const formats::xml::XmlPointer<xmlNodeSet, xmlXPathFreeNodeSet> nodes(xmlXPathPopNodeSet(parser));
  std::string joined;
  for (int index = 0; nodes && index < nodes->nodeNr; ++index) {
    joined.append(index > 0 ? separator : "").append(taken(xmlXPathCastNodeToString(nodes->nodeTab[index])));
    if (joined.size() > XmlDocument::max_size.bytes) return xmlXPathErr(parser, XPATH_OP_LIMIT_EXCEEDED);
  }
  valuePush(parser, xmlXPathNewString(formats::xml::xml_text(joined)));
}

struct AddedFunction {
  std::string_view name;
  xmlXPathFunction function;
};

constexpr auto added_functions = std::to_array<AddedFunction>({
    {"upper-case", change_case<true>},
    {"lower-case", change_case<false>},
    {"ends-with", ends_with},
    {"exists", has_nodes<true>},
    {"empty", has_nodes<false>},
    {"string-join", string_join},
});

/// Words that may come before a parenthesis and are no functions.
constexpr auto keywords =
    std::to_array<std::string_view>({"and", "or", "div", "mod", "node", "text", "comment", "processing-instruction"});

class Context {
 public:
  Context() : context_(xmlXPathNewContext(nullptr)) {
    if (!context_) throw std::bad_alloc();
    xmlXPathContextSetCache(get(), 1, -1, 0);
    context_->flags = XML_XPATH_CHECKNS | XML_XPATH_NOVAR;
    context_->error = [](void*, auto) {};
    xmlXPathRegisterFuncLookup(
        get(),
        [](void*, const xmlChar* name, const xmlChar*) -> xmlXPathFunction {
          const auto found = std::ranges::find(added_functions, formats::xml::xml_view(name), &AddedFunction::name);
          return found != added_functions.end() ? found->function : nullptr;
        },
        nullptr);
  }

  xmlXPathContext* get() const { return context_.get(); }

  bool failed_with(xmlXPathError code) const {
    return context_->lastError.code == static_cast<int>(code) + static_cast<int>(XML_XPATH_EXPRESSION_OK);
  }

  static Context& of_this_thread() {
    thread_local Context context;
    return context;
  }

  Result evaluate(const std::string& source, const XmlDocument& document, const std::stop_token& stop) {
    if (context_->lastError.code != 0) xmlResetError(&context_->lastError);
    xmlXPathCompExpr* const path = compiled(source);
    context_->doc = document.tree.get();
    context_->node = reinterpret_cast<xmlNode*>(context_->doc);
    context_->contextSize = context_->proximityPosition = -1;
    context_->depth = 0;
    context_->opCount = 0;
    context_->opLimit = max_operations;
    // libxml2 has no way to cancel an evaluation, but it reads this limit before each step.
    const std::stop_callback cancel(stop, [&] { std::atomic_ref(context_->opLimit).store(1); });
    Result result(xmlXPathCompiledEval(path, get()));
    if (stop.stop_requested()) throw Stopped();
    if (result) return result;
    if (failed_with(XPATH_OP_LIMIT_EXCEEDED)) throw Error("the XPath takes too many steps: make it more exact");
    throw Error("a function or operator of the XPath has the wrong number or kind of arguments");
  }

 private:
  /// XPath's constructor has found the source valid.
  xmlXPathCompExpr* compiled(const std::string& source) {
    if (const auto known = compiled_.find(source); known != compiled_.end()) return known->second.get();
    if (compiled_.size() == max_compiled_paths) compiled_.clear();
    context_->depth = 0;
    Compiled path(xmlXPathCtxtCompile(get(), formats::xml::xml_text(source)));
    if (!path) throw std::bad_alloc();
    return compiled_.emplace(source, std::move(path)).first->second.get();
  }

  formats::xml::XmlPointer<xmlXPathContext, xmlXPathFreeContext> context_;
  std::unordered_map<std::string, Compiled> compiled_;
};

std::size_t name_size(std::string_view text) {
  const auto is_start = [](unsigned char c) {
    return c >= 0x80 || c == '_' || ((c | 0x20U) >= 'a' && (c | 0x20U) <= 'z');
  };
  const auto is_part = [&](char c) { return is_start(c) || c == '-' || c == '.' || (c >= '0' && c <= '9'); };
  return !text.empty() && is_start(text.front()) ? std::ranges::find_if_not(text, is_part) - text.begin() : 0;
}

/// Spells `*:name` in XPath 1.0, and refuses unknown functions, which libxml2 notices only when it comes to call them.
std::string translate(std::string_view rest, const Context& context) {
  std::string translated;
  while (!rest.empty()) {
    if (const std::size_t local = rest.starts_with("*:") ? name_size(rest.substr(2)) : 0; local > 0) {
      translated += fmt::format("*[local-name()='{}']", rest.substr(2, local));
      rest.remove_prefix(2 + local);
      continue;
    }
    std::size_t size = name_size(rest);
    const std::string name(rest.substr(0, size));
    const std::size_t next = rest.find_first_not_of(" \t\r\n", size);
    if (size > 0 && next < rest.size() && rest[next] == '(' && std::ranges::count(keywords, name) == 0 &&
        xmlXPathFunctionLookup(context.get(), formats::xml::xml_text(name)) == nullptr) {
      throw Error("there is no function {}: Sluice has XPath 1.0 and only a few later functions", quote(name));
    }
    if (rest.front() == '"' || rest.front() == '\'') size = std::min(rest.find(rest.front(), 1), rest.size() - 1) + 1;
    size = std::max<std::size_t>(size, 1);
    translated += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  return translated;
}

}  // namespace

XPath::XPath(std::string_view source) {
  formats::xml::XmlParser::initialize();
  const Context context;
  source_ = translate(source, context);
  const Compiled compiled(xmlXPathCtxtCompile(context.get(), formats::xml::xml_text(source_)));
  if (context.failed_with(XPATH_UNDEF_PREFIX_ERROR)) throw Error("an XPath knows no prefixes here: write *:name");
  if (!compiled || context.get()->lastError.code != 0) throw Error("{} is not valid in XPath 1.0", quote(source));
}

void XPath::text_in(const XmlDocument& document, const std::stop_token& stop, std::string& text) const {
  xmlChar* const value = xmlXPathCastToString(Context::of_this_thread().evaluate(source_, document, stop).get());
  text = formats::xml::xml_view(value);
  xmlFree(value);
}

std::optional<std::string> XPath::node_in(const XmlDocument& document, const std::stop_token& stop) const {
  const Result result = Context::of_this_thread().evaluate(source_, document, stop);
  if (result->type != XPATH_NODESET) throw Error("the XPath gives a value and no nodes: ask for a string");
  const int count = result->nodesetval != nullptr ? result->nodesetval->nodeNr : 0;
  if (count > 1) throw Error("the XPath finds {} nodes, and may find only one", count);
  return count == 1 ? std::optional(to_indented_xml(*result->nodesetval->nodeTab[0])) : std::nullopt;
}

}  // namespace sluice::xml_module
