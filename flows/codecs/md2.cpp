#include <algorithm>
#include <array>
#include <cstdint>

#include <sluice/flows/codecs/md2.hpp>

namespace sluice::codecs {
namespace {

constexpr std::size_t block_bytes = 16;
constexpr unsigned rounds = 18;

using Block = std::array<std::uint8_t, block_bytes>;

/// The permutation that the RFC derives from the digits of pi.
constexpr std::array<std::uint8_t, 256> substitution{
    41,  46,  67,  201, 162, 216, 124, 1,   61,  54,  84,  161, 236, 240, 6,   19,  98,  167, 5,   243, 192, 199,
    115, 140, 152, 147, 43,  217, 188, 76,  130, 202, 30,  155, 87,  60,  253, 212, 224, 22,  103, 66,  111, 24,
    138, 23,  229, 18,  190, 78,  196, 214, 218, 158, 222, 73,  160, 251, 245, 142, 187, 47,  238, 122, 169, 104,
    121, 145, 21,  178, 7,   63,  148, 194, 16,  137, 11,  34,  95,  33,  128, 127, 93,  154, 90,  144, 50,  39,
    53,  62,  204, 231, 191, 247, 151, 3,   255, 25,  48,  179, 72,  165, 181, 209, 215, 94,  146, 42,  172, 86,
    170, 198, 79,  184, 56,  210, 150, 164, 125, 182, 118, 252, 107, 226, 156, 116, 4,   241, 69,  157, 112, 89,
    100, 113, 135, 32,  134, 91,  207, 101, 230, 45,  168, 2,   27,  96,  37,  173, 174, 176, 185, 246, 28,  70,
    97,  105, 52,  64,  126, 15,  85,  71,  163, 35,  221, 81,  175, 58,  195, 92,  249, 206, 186, 197, 234, 38,
    44,  83,  13,  110, 133, 40,  132, 9,   211, 223, 205, 244, 65,  129, 77,  82,  106, 220, 55,  200, 108, 193,
    171, 250, 36,  225, 123, 8,   12,  189, 177, 74,  120, 136, 149, 139, 227, 99,  232, 109, 233, 203, 213, 254,
    59,  0,   29,  57,  242, 239, 183, 14,  102, 88,  208, 228, 166, 119, 114, 248, 235, 117, 75,  10,  49,  68,
    80,  180, 143, 237, 31,  26,  219, 153, 141, 51,  159, 17,  131, 20};

class Md2 final : public Digest {
 public:
  void update(std::string_view bytes) override {
    for (const char byte : bytes) add(static_cast<std::uint8_t>(byte));
  }

  DigestValue finish() override {
    const auto padding = static_cast<std::uint8_t>(block_bytes - filled_);
    for (unsigned i = 0; i < padding; ++i) add(padding);
    compress(checksum_);
    DigestValue value{.size = block_bytes};
    std::ranges::copy(state_, value.data.begin());
    return value;
  }

 private:
  void add(std::uint8_t byte) {
    const std::uint8_t previous = checksum_[(filled_ + block_bytes - 1) % block_bytes];
    checksum_[filled_] ^= substitution[byte ^ previous];
    pending_[filled_] = byte;
    filled_ = (filled_ + 1) % block_bytes;
    if (filled_ == 0) compress(pending_);
  }

  void compress(const Block& block) {
    std::array<std::uint8_t, 3 * block_bytes> work{};
    for (std::size_t i = 0; i < block_bytes; ++i) {
      work[i] = state_[i];
      work[i + block_bytes] = block[i];
      work[i + 2 * block_bytes] = state_[i] ^ block[i];
    }
    std::uint8_t carry = 0;
    for (unsigned round = 0; round < rounds; ++round) {
      for (std::uint8_t& byte : work) carry = byte ^= substitution[carry];
      carry = static_cast<std::uint8_t>(carry + round);
    }
    std::copy_n(work.begin(), block_bytes, state_.begin());
  }

  Block state_{};
  Block checksum_{};
  Block pending_{};
  std::size_t filled_ = 0;
};

}  // namespace

std::unique_ptr<Digest> md2_digest() { return std::make_unique<Md2>(); }

}  // namespace sluice::codecs
