#include <algorithm>
#include <memory>
#include <ranges>

#include <fnmatch.h>

#include <sluice/flows/modules/standard/content/media_types.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/xml.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::string_view any_bytes = "application/octet-stream";
constexpr std::string_view any_text = "text/plain";
constexpr std::string_view any_xml = "application/xml";

std::string& to_lower_case(std::string& text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

bool may_fit_first_byte(const MagicSignature& signature, char byte) {
  if (signature.last_offset > 0 || signature.bytes.empty()) return true;
  const int mask = !signature.mask.empty() ? signature.mask.front() : signature.ignores_case ? ~('a' - 'A') : ~0;
  return ((byte ^ signature.bytes.front()) & mask) == 0;
}

bool is_high(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }

/// The sample may end in the middle of a character.
bool is_utf8(std::string_view head) {
  for (int cut = 0; cut < 3 && head.size() > MediaTypeDetector::head_bytes - 4 && is_high(head.back()); ++cut) {
    const bool is_lead = static_cast<unsigned char>(head.back()) >= 0xC0;
    head.remove_suffix(1);
    if (is_lead) break;
  }
  return is_valid_utf8(head);
}

bool is_text(std::string_view head) {
  const auto share = [&](auto test) { return std::ranges::count_if(head, test) * 100 / std::ssize(head); };
  const auto is_control = [](char byte) {
    constexpr unsigned usual = 1U << '\t' | 1U << '\n' | 1U << '\f' | 1U << '\r' | 1U << '\x1b';
    const auto value = static_cast<unsigned char>(byte);
    return value < ' ' && (usual >> value & 1U) == 0;
  };
  return !head.empty() && share(is_control) < 2 && (is_utf8(head) || share(is_high) < 10);
}

MediaType::Root root_of(std::string_view head) {
  struct Search {
    xmlParserCtxt* parser = nullptr;
    MediaType::Root root;
  } search;
  xmlSAXHandler handler{};
  handler.initialized = XML_SAX2_MAGIC;
  handler.startElementNs = [](void* data, const xmlChar* name, const xmlChar*, const xmlChar* space, int,
                              const xmlChar**, int, int, const xmlChar**) {
    auto& state = *static_cast<Search*>(data);
    state.root = {std::string(formats::xml::xml_view(name)), std::string(formats::xml::xml_view(space))};
    xmlStopParser(state.parser);
  };
  formats::xml::XmlParser::initialize();
  const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser(
      xmlCreatePushParserCtxt(&handler, &search, nullptr, 0, nullptr), xmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  search.parser = parser.get();
  xmlCtxtUseOptions(parser.get(), XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
  xmlParseChunk(parser.get(), head.data(), static_cast<int>(head.size()), 1);
  return search.root;
}

}  // namespace

bool MagicSignature::is_in(std::string_view head) const {
  const auto is_same = [&](std::string_view there) {
    if (mask.empty()) return ignores_case ? equals_ignoring_case(there, bytes) : there == bytes;
    return std::ranges::all_of(std::views::iota(std::size_t{0}, bytes.size()),
                               [&](std::size_t at) { return ((there[at] ^ bytes[at]) & mask[at]) == 0; });
  };
  if (first_offset + bytes.size() > head.size()) return false;
  const std::string_view starts = head.substr(0, std::min(last_offset, head.size() - bytes.size()) + 1);
  const bool has_exact_start = !bytes.empty() && mask.empty() && !(ignores_case && is_letter(bytes.front()));
  for (std::size_t offset = first_offset; offset <= last_offset && offset + bytes.size() <= head.size(); ++offset) {
    if (has_exact_start && starts[offset] != bytes.front()) offset = starts.find(bytes.front(), offset);
    if (offset == std::string_view::npos) break;
    if (!is_same(head.substr(offset, bytes.size()))) continue;
    return and_one_of.empty() ||
           std::ranges::any_of(and_one_of, [&](const MagicSignature& it) { return it.is_in(head); });
  }
  return false;
}

MediaTypeDetector::MediaTypeDetector(std::vector<MediaType> types) : types_(std::move(types)) {
  for (std::size_t index = 0; index < types_.size(); ++index) {
    const auto [known, is_new] = by_type_.try_emplace(types_[index].name, index);
    if (!is_new && !types_[index].extensions.empty()) {
      std::vector<std::string>& extensions = types_[known->second].extensions;
      extensions.insert(extensions.begin(), types_[index].extensions.front());
    }
    for (std::string extension : types_[index].extensions) by_extension_[to_lower_case(extension)] = index;
    for (std::size_t item = 0; item < types_[index].globs.size(); ++item) globs_.push_back({index, item});
    for (std::size_t item = 0; item < types_[index].magic.size(); ++item) {
      for (std::size_t byte = 0; byte < magic_by_first_byte_.size(); ++byte) {
        if (may_fit_first_byte(types_[index].magic[item].signature, static_cast<char>(byte)))
          magic_by_first_byte_[byte].push_back({index, item});
      }
    }
  }
}

std::string_view MediaTypeDetector::identify(std::string_view head, std::string_view filename) const {
  const std::string_view shown = by_content(head);
  const std::string_view named = by_name(filename.substr(filename.find_last_of("/\\") + 1));
  return !named.empty() && is_kind_of(named, shown) ? named : shown;
}

std::string_view MediaTypeDetector::extension_of(std::string_view type) const {
  const auto found = by_type_.find(type);
  if (found == by_type_.end() || types_[found->second].extensions.empty()) return {};
  return types_[found->second].extensions.front();
}

std::string_view MediaTypeDetector::by_content(std::string_view head) const {
  std::string_view best;
  int best_priority = 0;
  for (const Place& place : magic_by_first_byte_[head.empty() ? 0 : static_cast<unsigned char>(head.front())]) {
    const auto& [priority, signature] = types_[place.type].magic[place.item];
    if (priority < best_priority || !signature.is_in(head)) continue;
    best = types_[place.type].name;
    best_priority = priority;
  }
  if (best == any_xml) return by_root(head);
  if (best.empty()) best = is_text(head) ? any_text : any_bytes;
  return best;
}

std::string_view MediaTypeDetector::by_root(std::string_view head) const {
  const MediaType::Root root = root_of(head);
  for (const MediaType& type : std::views::reverse(types_)) {
    for (const auto& [name, space] : type.roots) {
      if ((name.empty() || name == root.name) && (space.empty() || space == root.space)) return type.name;
    }
  }
  return any_xml;
}

std::string_view MediaTypeDetector::by_name(std::string_view filename) const {
  const Pooled<std::string> name;
  name->assign(filename);
  for (const Place& place : std::views::reverse(globs_)) {
    if (fnmatch(types_[place.type].globs[place.item].c_str(), name->c_str(), 0) == 0) return types_[place.type].name;
  }
  const std::string& lower = to_lower_case(*name);
  for (std::size_t dot = lower.find('.'); dot != std::string::npos; dot = lower.find('.', dot + 1)) {
    const auto found = by_extension_.find(std::string_view(lower).substr(dot));
    if (found != by_extension_.end()) return types_[found->second].name;
  }
  return {};
}

bool MediaTypeDetector::is_kind_of(std::string_view type, std::string_view ancestor) const {
  // A user's types may be each other's parents.
  for (std::size_t steps = 0; steps < types_.size() + 4 && type != ancestor; ++steps) {
    const auto found = by_type_.find(type);
    if (found != by_type_.end() && !types_[found->second].parent.empty()) {
      type = types_[found->second].parent;
    } else if (type.ends_with("+xml")) {
      type = any_xml;
    } else if (type.ends_with("+zip")) {
      type = "application/zip";
    } else if (type != any_text && (type.starts_with("text/") || type == any_xml)) {
      type = any_text;
    } else {
      return ancestor == any_bytes;
    }
  }
  return type == ancestor;
}

std::string_view charset_of(std::string_view head) {
  if (head.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF")) return "UTF-16BE";
  const bool has_high_bytes = !is_ascii(head);
  if (head.empty() || (has_high_bytes && is_utf8(head))) return "UTF-8";
  // Carriage returns, and letters where the other set has controls, indicate Windows-1252.
  const auto is_letter_there = [](char byte) { return (static_cast<unsigned char>(byte) & 0xE0U) == 0x80U; };
  const bool is_windows =
      head.find('\r') != std::string_view::npos || (has_high_bytes && std::ranges::any_of(head, is_letter_there));
  return is_windows ? "windows-1252" : "ISO-8859-1";
}

}  // namespace sluice::standard_module
