#include <array>
#include <numeric>
#include <string>
#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/codecs/radix_codecs.hpp>

namespace sluice::codecs {
namespace {

template <unsigned bits>
struct Alphabet {
  static constexpr std::string_view name = bits == 4 ? "hexadecimal" : bits == 5 ? "Base32" : "Base64";
  static constexpr std::string_view digits = bits == 4 ? "0123456789ABCDEF"
                                             : bits == 5
                                                 ? "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
                                                 : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

  /// The fewest digits that make whole bytes.
  static constexpr std::size_t group = std::lcm(bits, 8U) / bits;

  static constexpr std::uint8_t padding = 253;
  static constexpr std::uint8_t space = 254;
  static constexpr std::uint8_t foreign = 255;

  static constexpr std::array<std::uint8_t, 256> values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(foreign);
    for (const char blank : std::string_view(" \t\r\n")) table.at(blank) = space;
    for (std::size_t value = 0; value < digits.size(); ++value) {
      table.at(digits[value]) = value;
      if (bits < 6 && digits[value] >= 'A') table.at(digits[value] - 'A' + 'a') = value;
    }
    if (bits > 4) table.at('=') = padding;
    if (bits == 6) {
      table.at('-') = table.at('+');
      table.at('_') = table.at('/');
    }
    return table;
  }();
};

template <unsigned bits>
class RadixEncoder final : public Codec, Alphabet<bits> {
 public:
  explicit RadixEncoder(std::size_t line_length) : line_length_(line_length / this->group * this->group) {}

  bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
    digits_.resize(input.size() * 8 / bits + 1);
    // Locals, which the compiler need not reload after each byte that is written.
    char* next = digits_.data();
    unsigned held = held_;
    unsigned held_bits = held_bits_;
    const auto take = [&](char byte) {
      held = held << 8U | static_cast<unsigned char>(byte);
      for (held_bits += 8; held_bits >= bits; held_bits -= bits) *next++ = digit(held >> (held_bits - bits));
    };
    std::string_view rest = std::exchange(input, {});
    for (; held_bits != 0 && !rest.empty(); rest.remove_prefix(1)) take(rest.front());
    for (; rest.size() >= group_bytes; rest.remove_prefix(group_bytes)) {
      std::uint64_t all = 0;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < group_bytes; ++i) all = all << 8U | static_cast<unsigned char>(rest[i]);
#pragma GCC unroll 8
      for (std::size_t i = 1; i <= group_digits; ++i)
        *next++ = digit(static_cast<unsigned>(all >> (bits * (group_digits - i))));
    }
    for (const char byte : rest) take(byte);
    held_ = held;
    held_bits_ = held_bits;
    digits_.resize(static_cast<std::size_t>(next - digits_.data()));

    if (is_last && held_bits > 0) digits_ += digit(held << (bits - held_bits));
    while (is_last && (written_ + digits_.size()) % this->group != 0) digits_ += '=';
    write_lines(emit);
    if (is_last && line_length_ > 0 && written_ % line_length_ != 0) emit("\n");
    return is_last;
  }

 private:
  static constexpr std::size_t group_digits = Alphabet<bits>::group;
  static constexpr std::size_t group_bytes = group_digits * bits / 8;

  char digit(unsigned value) const { return this->digits[value % this->digits.size()]; }

  void write_lines(const Emit& emit) {
    for (std::string_view rest = digits_; !rest.empty();) {
      const std::string_view part = line_length_ == 0 ? rest : rest.substr(0, line_length_ - written_ % line_length_);
      emit(part);
      rest.remove_prefix(part.size());
      written_ += part.size();
      if (line_length_ > 0 && written_ % line_length_ == 0) emit("\n");
    }
  }

  std::size_t line_length_;
  std::uint64_t written_ = 0;
  unsigned held_ = 0;
  unsigned held_bits_ = 0;
  std::string digits_;
};

template <unsigned bits>
class RadixDecoder final : public Codec, Alphabet<bits> {
 public:
  bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
    if (std::exchange(is_first_, false) && input.starts_with("\xEF\xBB\xBF")) input.remove_prefix(3);
    bytes_.resize(input.size());
    char* next = bytes_.data();
    Group group = group_;
    for (const char& letter : input) {
      const std::uint8_t value = this->values.at(static_cast<unsigned char>(letter));
      if (value >= this->padding) {
        if (value == this->foreign) throw refusal(quote({&letter, 1}) + " is none of its digits");
        if (value == this->padding) pad(group);
        continue;
      }
      if (group.padding_due > 0) throw refusal("there is padding in the middle of a group of digits");
      group.held = group.held << bits | value;
      group.held_bits += bits;
      if (group.held_bits < 8) continue;
      group.held_bits -= 8;
      *next++ = static_cast<char>(group.held >> group.held_bits);
    }
    input = {};
    if (is_last) {
      // An encoder fills its last digit with zeros, so other bits there begin a byte that is missing.
      if (group.held % (1U << group.held_bits) != 0) throw refusal("it is cut short in the middle of a byte");
      pad(group);
    }
    group_ = group;
    emit({bytes_.data(), next});
    return is_last;
  }

 private:
  struct Group {
    unsigned held = 0;
    unsigned held_bits = 0;
    unsigned padding_due = 0;
  };

  BadInput refusal(const std::string& cause) const { return {"the content is not {}: {}", this->name, cause}; }

  void pad(Group& group) const {
    if (group.held_bits >= bits) throw refusal("it is cut short in the middle of a byte");
    for (; group.held_bits % 8 != 0; group.held_bits += bits) ++group.padding_due;
    group.held_bits = 0;
    if (group.padding_due > 0) --group.padding_due;
  }

  bool is_first_ = true;
  Group group_;
  std::string bytes_;
};

template <template <unsigned> class Kind, class... Arguments>
std::unique_ptr<Codec> for_radix(Radix radix, Arguments... arguments) {
  if (radix == Radix::hex) return std::make_unique<Kind<4>>(arguments...);
  if (radix == Radix::base32) return std::make_unique<Kind<5>>(arguments...);
  return std::make_unique<Kind<6>>(arguments...);
}

}  // namespace

std::unique_ptr<Codec> radix_encoder(Radix radix, std::size_t line_length) {
  return for_radix<RadixEncoder>(radix, line_length);
}

std::unique_ptr<Codec> radix_decoder(Radix radix) { return for_radix<RadixDecoder>(radix); }

}  // namespace sluice::codecs
