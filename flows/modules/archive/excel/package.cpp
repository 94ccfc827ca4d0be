#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include <sluice/flows/modules/archive/excel/package.hpp>
#include <sluice/flows/modules/archive/unpack/zip_reader.hpp>

namespace sluice::archive_module::excel {
namespace {

/// Any workbook may expand to `free_expansion`, and a larger one to `max_expansion` times its size.
constexpr ByteSize free_expansion = mebibytes(256);
constexpr std::uint64_t max_expansion = 200;

constexpr std::size_t max_parts = 50'000;
constexpr std::size_t max_name_bytes = 512;
constexpr std::size_t chunk_bytes = kibibytes(32).bytes;

/// libxml2 buffers a whole tag, comment or CDATA section.
constexpr ByteSize max_markup_size = mebibytes(1);

/// Microsoft's compound file, which holds an .xls workbook or an encrypted .xlsx.
constexpr std::string_view compound_signature = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";

std::unique_ptr<formats::archives::EntryReader> read_parts(const Content& content, std::uint64_t offset) {
  return read_zip(content, offset, {.charset = "UTF-8", .allows_stored_with_descriptor = true});
}

std::string key_of(std::string name) {
  if (name.starts_with('/')) name.erase(0, 1);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return name;
}

void check_signature(const Content& content) {
  const std::string start = content.part(0, compound_signature.size()).text();
  if (start == compound_signature) {
    throw Error("it is an .xls workbook, or one with a password; save it as .xlsx, without a password");
  }
  if (start.empty()) throw Error("it is not an .xlsx workbook: it is empty");
  if (!start.starts_with("PK")) throw Error("it is not an .xlsx workbook: it begins with {}", quote(start));
}

}  // namespace

Package::Package(Content content) : content_(std::move(content)) {
  check_signature(content_);
  std::uint64_t room = max_expanded_bytes();
  try {
    const auto reader = read_parts(content_, 0);
    for (std::uint64_t offset = reader->offset(); const auto entry = reader->next(); offset = reader->offset()) {
      if (entry->size > room) {
        throw Error("it expands to more than {}, and to more than {} times its size", to_text(free_expansion),
                    max_expansion);
      }
      room -= entry->size;
      if (parts_.size() == max_parts) throw Error("it has more than {} parts", max_parts);
      if (entry->name.size() > max_name_bytes) throw Error("the name of the part {} is too long", quote(entry->name));
      if (!parts_.emplace(key_of(entry->name), Part{offset, entry->size}).second) {
        throw Error("it has two parts named {}", quote(entry->name));
      }
    }
  } catch (const Error& error) {
    throw Error("the workbook cannot be read: {}", error.what());
  }
}

std::uint64_t Package::max_expanded_bytes() const {
  return std::max<std::uint64_t>(free_expansion.bytes, max_expansion * content_.size());
}

bool Package::has(const std::string& name) const { return parts_.contains(key_of(name)); }

const Package::Part& Package::find(const std::string& name) const {
  const auto found = parts_.find(key_of(name));
  if (found == parts_.end()) throw Error("the workbook is damaged: it lacks the part {}", quote(name));
  return found->second;
}

std::unique_ptr<formats::archives::EntryReader> Package::open(const std::string& name) const {
  auto reader = read_parts(content_, find(name).directory_offset);
  try {
    reader->next();
    reader->open();
  } catch (const Error& error) {
    throw Error("the workbook's part {} cannot be read: {}", quote(name), error.what());
  }
  return reader;
}

std::string_view XmlAttributes::find(std::string_view wanted) const {
  for (std::size_t index = 0; index < count_; ++index) {
    if (name(index) == wanted) return value(index);
  }
  return {};
}

PartParser::PartParser(const Package& package, std::string name)
    : name_(std::move(name)), entry_(package.open(name_)), parser_(handlers(), false) {}

template <class Call>
void PartParser::handle(void* context, const Call& call) {
  PartParser& self = *static_cast<PartParser*>(static_cast<xmlParserCtxt*>(context)->sax->_private);
  if (self.failure_) return;
  try {
    call(self);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
}

xmlSAXHandler PartParser::handlers() {
  using formats::xml::xml_view;
  xmlSAXHandler sax{};
  sax.initialized = XML_SAX2_MAGIC;
  sax._private = this;
  sax.startElementNs = [](void* context, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* /*uri*/,
                          int /*namespace_count*/, const xmlChar** /*namespaces*/, int count, int /*defaulted*/,
                          const xmlChar** attributes) {
    handle(context, [&](PartParser& self) {
      if (self.parser_.admits_element()) self.start(xml_view(name), {attributes, static_cast<std::size_t>(count)});
    });
  };
  sax.endElementNs = [](void* context, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* /*uri*/) {
    handle(context, [&](PartParser& self) { self.end(xml_view(name)); });
  };
  sax.characters = sax.ignorableWhitespace = sax.cdataBlock = [](void* context, const xmlChar* text, int size) {
    handle(context, [&](PartParser& self) {
      self.characters({reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)});
    });
  };
  return sax;
}

bool PartParser::parse_chunk() {
  if (!entry_) return false;
  try {
    std::array<char, chunk_bytes> buffer;
    const std::size_t size = entry_->read(buffer);
    parsed_bytes_ += size;
    if (parsed_bytes_ == 0) throw Error("it is empty");
    xmlParseChunk(parser_.context(), buffer.data(), static_cast<int>(size), size == 0 ? 1 : 0);
    const xmlParserInput* const input = parser_.context()->input;
    if (input != nullptr && std::cmp_greater(input->end - input->cur, max_markup_size.bytes)) {
      throw Error("a tag, comment or CDATA section takes more than {}", to_text(max_markup_size));
    }
    if (!failure_) parser_.check();
    if (size == 0) entry_.reset();
  } catch (const Error& error) {
    throw Error("the workbook is damaged: in its part {}, {}", quote(name_), error.what());
  }
  if (failure_) std::rethrow_exception(failure_);
  return true;
}

}  // namespace sluice::archive_module::excel
