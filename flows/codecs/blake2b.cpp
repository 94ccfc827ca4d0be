#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include <endian.h>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/codecs/blake2b.hpp>

namespace sluice::codecs {
namespace {

using Words = std::array<std::uint64_t, 16>;

constexpr std::size_t block_bytes = sizeof(Words);
constexpr std::size_t rounds = 12;

constexpr std::array<std::uint64_t, 8> initial_state{0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B,
                                                     0xA54FF53A5F1D36F1, 0x510E527FADE682D1, 0x9B05688C2B3E6C1F,
                                                     0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179};

/// The order in which each round reads the words of a block, one hexadecimal digit for each word.
constexpr std::array<std::uint64_t, 10> schedule{
    0x0123456789ABCDEF, 0xEA489FD61C02B753, 0xB8C052FDAE367194, 0x7931DCBE265A40F8, 0x905724AFE1BC683D,
    0x2C6A0B834D75FE19, 0xC51FED4A0763928B, 0xDB7EC13950F4862A, 0x6FE9B308C2D714A5, 0xA2847615FB9E3CD0};

/// The RFC's function G. Steps 0 to 3 mix the columns of a 4 by 4 matrix, and steps 4 to 7 its diagonals. The indices
/// are constants, and the calls are inlined, so that the matrix can stay in registers.
template <std::size_t round, std::size_t step>
[[gnu::always_inline]] inline void mix(Words& matrix, const Words& block) {
  constexpr std::size_t slant = step / 4;
  constexpr std::uint64_t order = schedule[round % schedule.size()] >> (56 - 8 * step);
  std::uint64_t& a = matrix[step % 4];
  std::uint64_t& b = matrix[4 + (step + slant) % 4];
  std::uint64_t& c = matrix[8 + (step + 2 * slant) % 4];
  std::uint64_t& d = matrix[12 + (step + 3 * slant) % 4];
  a += b + block[(order >> 4U) & 15U];
  d = std::rotr(d ^ a, 32);
  c += d;
  b = std::rotr(b ^ c, 24);
  a += b + block[order & 15U];
  d = std::rotr(d ^ a, 16);
  c += d;
  b = std::rotr(b ^ c, 63);
}

template <std::size_t... index>
[[gnu::always_inline]] inline void mix_all(Words& matrix, const Words& block, std::index_sequence<index...> /*steps*/) {
  (mix<index / 8, index % 8>(matrix, block), ...);
}

class Blake2b final : public Digest {
 public:
  explicit Blake2b(std::size_t size) : size_(size) {
    state_[0] ^= 0x01010000U ^ size;  // the parameters: sequential mode, no key, and the digest's size
  }

  void update(std::string_view bytes) override {
    while (!bytes.empty()) {
      // A full block waits for the next byte, because the last block is compressed in another way.
      if (filled_ == block_bytes) compress(false);
      const std::size_t count = bytes.copy(&pending_[filled_], block_bytes - filled_);
      filled_ += count;
      bytes.remove_prefix(count);
    }
  }

  DigestValue finish() override {
    std::memset(pending_.data() + filled_, 0, block_bytes - filled_);
    compress(true);
    DigestValue value{.size = size_};
    for (std::size_t i = 0; i < size_; ++i) value.data[i] = static_cast<std::uint8_t>(state_[i / 8] >> (8 * (i % 8)));
    return value;
  }

 private:
  void compress(bool is_last) {
    total_bytes_ += std::exchange(filled_, 0);
    Words block;
    std::memcpy(block.data(), pending_.data(), block_bytes);
    for (std::uint64_t& word : block) word = le64toh(word);
    Words matrix;
    for (std::size_t i = 0; i < state_.size(); ++i) {
      matrix[i] = state_[i];
      matrix[i + 8] = initial_state[i];
    }
    matrix[12] ^= total_bytes_;
    if (is_last) matrix[14] = ~matrix[14];
    mix_all(matrix, block, std::make_index_sequence<8 * rounds>());
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i] ^= matrix[i] ^ matrix[i + 8];
  }

  std::size_t size_;
  std::array<std::uint64_t, 8> state_ = initial_state;
  std::array<char, block_bytes> pending_{};
  std::size_t filled_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Digest> blake2b_digest(std::size_t size) {
  SLUICE_ASSERT(size >= 1 && size <= sizeof(DigestValue::data));
  return std::make_unique<Blake2b>(size);
}

}  // namespace sluice::codecs
