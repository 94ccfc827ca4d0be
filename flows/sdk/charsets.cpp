#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice {

PropertySpec character_set_spec() {
  return {.name = character_set_property, .summary = "The character set of the content.", .default_value = "UTF-8"};
}

codecs::ContentCharset read_charset(Setup& setup, std::string_view property) {
  try {
    return codecs::ContentCharset(setup.text(property));
  } catch (const Error& error) {
    setup.refuse(property, error.what());
    return codecs::ContentCharset("UTF-8");
  }
}

}  // namespace sluice
