#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include <fmt/compile.h>
#include <fmt/format.h>

#include <sluice/flows/modules/script/host/frame.hpp>
#include <sluice/flows/modules/script/services/marshalled_block.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::script_module {
namespace {

constexpr unsigned limb_bits = 15;
/// About the 4,300 digits that Python itself prints at most.
constexpr std::size_t max_limbs = 953;

/// A count of limbs, which has the number's sign, and then the limbs from the least significant, in two bytes each.
void print_long(FrameReader& fields, std::string& digits) {
  const std::int64_t count = static_cast<std::int32_t>(fields.u32());
  const auto size = static_cast<std::size_t>(std::abs(count));
  if (size > max_limbs) throw Error("an integer in a record has over 4,300 digits");
  for (std::string_view limbs = fields.raw(2 * size); !limbs.empty(); limbs.remove_suffix(2)) {
    unsigned carry = static_cast<unsigned>(static_cast<std::uint8_t>(limbs.back())) << 8U |
                     static_cast<std::uint8_t>(limbs[limbs.size() - 2]);
    for (char& digit : digits) {
      carry += static_cast<unsigned>(digit - '0') << limb_bits;
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits += static_cast<char>('0' + carry % 10);
  }
  if (count < 0) digits += '-';
  std::ranges::reverse(digits);
}

/// As Python's json module does.
void print_float(double number, std::string& text) {
  if (std::isfinite(number)) {
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}"), number);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
  } else {
    text = std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }
}

/// The JSON for a value that is not a string. It may be in `buffer`.
std::string_view literal(std::uint8_t code, FrameReader& fields, std::string& buffer) {
  buffer.clear();
  switch (code) {
    case 'N':
      return "null";
    case 'T':
      return "true";
    case 'F':
      return "false";
    case 'i':
      return buffer = fmt::format_int(static_cast<std::int32_t>(fields.u32())).c_str();
    case 'l':
      print_long(fields, buffer);
      return buffer;
    case 'g':
      print_float(std::bit_cast<double>(fields.u64()), buffer);
      return buffer;
    default:
      throw Error("the name of a record's field must be a string");
  }
}

}  // namespace

std::string block_from_marshal(std::string_view marshalled) {
  FrameReader fields(marshalled);
  json::JsonWriter writer;
  std::string buffer;
  writer.begin_array();
  while (!fields.at_end()) {
    if (fields.u8() != '{') {
      writer.literal(fields.str());
      continue;
    }
    writer.begin_object();
    for (std::uint8_t code = fields.u8(); code != '0'; code = fields.u8()) {
      writer.key(code == 'u' ? fields.str() : literal(code, fields, buffer));
      code = fields.u8();
      code == 'u' ? writer.string(fields.str()) : writer.literal(literal(code, fields, buffer));
    }
    writer.end_object();
  }
  writer.end_array();
  return writer.take();
}

}  // namespace sluice::script_module
