#include <atomic>
#include <new>

#include <libexslt/exslt.h>
#include <libxslt/imports.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xslt.h>
#include <libxslt/xsltutils.h>

#include <sluice/flows/modules/xslt/memory_limit.hpp>
#include <sluice/flows/modules/xslt/result_printer.hpp>
#include <sluice/flows/modules/xslt/stylesheet.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::xslt_module {
namespace {

using formats::xml::ReadGuard;
using formats::xml::xml_text;
using formats::xml::xml_view;
using formats::xml::XmlPointer;

/// Sets libxslt up on the first call, and returns the rules that keep a transformation from writing.
xsltSecurityPrefs* initialize() {
  static const XmlPointer<xsltSecurityPrefs, xsltFreeSecurityPrefs> rules = [] {
    formats::xml::XmlParser::initialize();
    xsltInit();
    // Not the functions that evaluate text, since they give an empty result for an error.
    exsltCommonRegister();
    exsltDateRegister();
    exsltFuncRegister();
    exsltMathRegister();
    exsltSetsRegister();
    exsltStrRegister();
    xsltSetGenericErrorFunc(nullptr, ReadGuard::collect);
    XmlPointer<xsltSecurityPrefs, xsltFreeSecurityPrefs> made(xsltNewSecurityPrefs());
    if (!made) throw std::bad_alloc();
    for (const auto action : {XSLT_SECPREF_WRITE_FILE, XSLT_SECPREF_CREATE_DIRECTORY, XSLT_SECPREF_WRITE_NETWORK}) {
      xsltSetSecurityPrefs(made.get(), action, xsltSecurityForbid);
    }
    return made;
  }();
  return rules.get();
}

/// libxslt passes over many elements and attributes of the later versions, where it should refuse them.
void check_instructions(const xmlNode* element) {
  static const Regex known(
      "apply-imports|apply-templates|attribute|attribute-set|call-template|choose|comment|copy|copy-of|decimal-format|"
      "element|fallback|for-each|if|import|include|key|message|namespace-alias|number|otherwise|output|param|"
      "preserve-space|processing-instruction|sort|strip-space|stylesheet|template|text|transform|value-of|variable|"
      "when|"
      "with-param");
  static const Regex later(
      "(attribute|comment|copy|message|number|processing-instruction) select|"
      "[a-z-]+ (as|collation|copy-namespaces|expand-text|separator|tunnel|use-when|xpath-default-namespace)");
  if (element->ns != nullptr && xmlStrEqual(element->ns->href, XSLT_NAMESPACE) != 0) {
    const auto refuse = [&](std::string_view what) {
      throw Error("line {} of the stylesheet has xsl:{}, and only XSLT 1.0 with EXSLT is supported", element->line,
                  what);
    };
    if (!known.matches(xml_view(element->name))) refuse(xml_view(element->name));
    for (const xmlAttr* one = element->properties; one != nullptr; one = one->next) {
      const std::string use = fmt::format("{} {}", xml_view(element->name), xml_view(one->name));
      if (one->ns == nullptr && later.matches(use)) refuse(use);
    }
  }
  for (const xmlNode* child = element->children; child != nullptr; child = child->next) {
    if (child->type == XML_ELEMENT_NODE) check_instructions(child);
  }
}

/// libxslt would run a later version by the rules of 1.0, which give other results without any error.
void check_version(const xmlDoc* document) {
  const xmlNode* const top = xmlDocGetRootElement(document);
  for (const xmlAttr* one = top != nullptr ? top->properties : nullptr; one != nullptr; one = one->next) {
    const xmlNs* const space = one->ns != nullptr ? one->ns : top->ns;
    if (xml_view(one->name) != "version" || space == nullptr || xmlStrEqual(space->href, XSLT_NAMESPACE) == 0) continue;
    const std::string_view version = one->children != nullptr ? trim(xml_view(one->children->content)) : "";
    if (version == "1" || version.starts_with("1.")) continue;
    throw Error(
        "the stylesheet is for XSLT {}, and only XSLT 1.0 with EXSLT is supported; if it uses nothing newer, set its "
        "version to 1.0",
        printable(version));
  }
  if (top != nullptr) check_instructions(top);
}

}  // namespace

Stylesheet::Stylesheet(formats::xml::XmlSource source, bool indents, const ReadFile& read_file)
    : source_(std::move(source)) {
  initialize();
  const ReadGuard guard(source_, read_file);
  XmlPointer<xmlDoc, xmlFreeDoc> document(xmlReadFile(source_.url().c_str(), nullptr, XSLT_PARSE_OPTIONS));
  guard.check(document != nullptr, "the stylesheet cannot be read");
  check_version(document.get());
  compiled_.reset(xsltParseStylesheetDoc(document.get()));
  if (compiled_) compiled_->doc = document.release();
  guard.check(compiled_ && compiled_->errors == 0, "the stylesheet is not valid XSLT 1.0");
  for (xsltStylesheet* part = compiled_.get(); part != nullptr; part = xsltNextImport(part)) {
    check_version(part->doc);
    for (const xsltDocument* included = part->docList; included != nullptr; included = included->next) {
      check_version(included->doc);
    }
  }
  compiled_->indent = indents ? 1 : 0;
}

std::string Stylesheet::apply(formats::xml::XmlDocument document, std::uint64_t document_bytes,
                              std::span<const Parameter> parameters, const ReadFile& read_file,
                              const std::stop_token& stop) const {
  const ReadGuard guard(source_, read_file);
  const XmlPointer<xsltTransformContext, xsltFreeTransformContext> context(
      xsltNewTransformContext(compiled_.get(), document.tree.get()));
  if (!context) throw std::bad_alloc();
  xsltSetCtxtSecurityPrefs(initialize(), context.get());
  for (const auto& [name, value] : parameters) {
    if (value.find('\0') != std::string::npos || !is_valid_utf8(value)) {
      throw Error("the parameter {} has bytes that XML does not allow", quote(name));
    }
    guard.check(xsltQuoteOneUserParam(context.get(), xml_text(name), xml_text(value)) == 0, "a parameter is not valid");
  }

  // libxslt looks at the first of these before each instruction, and libxml2 at the second in each step of an XPath.
  const auto halt = [&] {
    std::atomic_ref(context->state).store(XSLT_STATE_STOPPED);
    std::atomic_ref(context->xpathCtxt->opLimit).store(1);
  };
  const std::stop_callback on_stop(stop, halt);
  const MemoryLimit limit(document_bytes, halt);
  const XmlPointer<xmlDoc, xmlFreeDoc> result(
      xsltApplyStylesheetUser(compiled_.get(), document.tree.get(), nullptr, nullptr, nullptr, context.get()));
  if (stop.stop_requested()) throw Stopped();
  limit.check();
  guard.check(result && context->state == XSLT_STATE_OK, "the XSLT 1.0 transformation failed");
  return print_result(*result, compiled_.get(), limit.bytes());
}

}  // namespace sluice::xslt_module
