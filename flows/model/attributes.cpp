#include <charconv>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/short_text.hpp>
#include <sluice/flows/model/attributes.hpp>

namespace sluice {

void refuse_large_attributes() {
  throw Error("the attributes of one flowfile may take at most {} MB: keep large values in its content",
              max_attribute_bytes >> 20U);
}

std::string_view AttributeValue::format(Buffer& buffer) const {
  if (kind == Kind::uuid) return Decoder(view).uuid().derive(number).text(buffer);
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr};
}

std::string AttributeValue::text() const {
  Buffer buffer;
  return std::string(text(buffer));
}

void AttributeChanges::put(AttributeKey key, Source source, std::string_view value) {
  const std::size_t offset = bytes_.size();
  const std::size_t size = key.name().size() + value.size();
  if (offset + size > max_attribute_bytes) refuse_large_attributes();
  if (const Entry* old = find(key)) entries_.erase(entries_.begin() + (old - entries_.data()));
  if (offset + size <= bytes_.capacity()) {
    copy_text(value, copy_text(key.name(), bytes_.extend(size)));
  } else {
    bytes_.append(key.name(), value);
  }
  entries_.emplace_back() = {key.hash(), static_cast<std::uint32_t>(offset),
                             static_cast<std::uint32_t>(key.name().size()), static_cast<std::uint32_t>(value.size()),
                             source};
}

}  // namespace sluice
