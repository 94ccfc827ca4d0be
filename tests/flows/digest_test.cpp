#include <string>

#include <gtest/gtest.h>

#include <sluice/flows/codecs/base64.hpp>
#include <sluice/flows/codecs/digest.hpp>

namespace sluice::codecs {
namespace {

using enum DigestAlgorithm;

std::string hash(DigestAlgorithm algorithm, std::string_view bytes) {
  return digest_of(algorithm, bytes).hexadecimal();
}

TEST(Digest, Md2MatchesTheTestSuiteOfRfc1319) {
  EXPECT_EQ(hash(md2, ""), "8350e5a3e24c153df2275c9f80692773");
  EXPECT_EQ(hash(md2, "a"), "32ec01ec4a6dac72c0ab96fb34c0b5d1");
  EXPECT_EQ(hash(md2, "abc"), "da853b0d3f88d99b30283a69e6ded6bb");
  EXPECT_EQ(hash(md2, "message digest"), "ab4f496bfb2a530b219ff33031fe06b0");
  EXPECT_EQ(hash(md2, "abcdefghijklmnopqrstuvwxyz"), "4e8ddff3650292ab5a4108c3aa47940b");
  std::string digits;
  for (int i = 0; i < 8; ++i) digits += "1234567890";
  EXPECT_EQ(hash(md2, digits), "d5976f79d83d3a0dc9806c3c66f3efd8");
}

// The values are those of Python's hashlib. The first is also the example in RFC 7693.
TEST(Digest, Blake2bMatchesAtEachLengthAndAroundTheEndOfABlock) {
  EXPECT_EQ(hash(blake2b_512, "abc"),
            "ba80a53f981c4d0d6a2797b69f12f6e94c212f14685ac4b74b12bb6fdbffa2d1"
            "7d87c5392aab792dc252d5de4533cc9518d38aa8dbf1925ab92386edd4009923");
  EXPECT_EQ(hash(blake2b_160, ""), "3345524abf6bbe1809449224b5972c41790b6cf2");
  EXPECT_EQ(hash(blake2b_384, "abc"),
            "6f56a82c8e7ef526dfe182eb5212f7db9df1317e57815dbda46083fc30f54ee6"
            "c66ba83be64b302d7cba6ce15bb556f4");
  EXPECT_EQ(hash(blake2b_256, std::string(127, 'x')),
            "32afe327aece2cc8275e868be2ea929410f47bcfbac87d8197d92c972a290d3d");
  EXPECT_EQ(hash(blake2b_256, std::string(128, 'x')),
            "164ffb7089bae6f5a62fb0795e751dc9e88eac92e1a5b2fafe93a25abf2d9c3b");
  EXPECT_EQ(hash(blake2b_256, std::string(129, 'x')),
            "03b0758fa71d249c846c2304a2b9996e6ae66ffa7e5528f9e612e089a360fc8d");
  EXPECT_EQ(hash(blake2b_256, std::string(256, 'x')),
            "cb9d468022b930d52da4d9b0226ef9c997e0acc119eeb08afefb8219bc53972b");
}

TEST(Digest, DoesNotDependOnHowTheBytesAreCut) {
  std::string bytes;
  for (int i = 0; i < 1000; ++i) bytes += static_cast<char>(i * 7);
  for (const DigestAlgorithm algorithm : {md2, sha256, sha3_256, blake2b_256}) {
    for (const std::size_t size : {1, 16, 127, 128, 129}) {
      const std::unique_ptr<Digest> pieces = Digest::create(algorithm);
      for (std::size_t start = 0; start < bytes.size(); start += size) pieces->update(bytes.substr(start, size));
      EXPECT_EQ(pieces->finish().hexadecimal(), hash(algorithm, bytes)) << size;
    }
  }
}

TEST(Base64, EncodesWithPaddingAndDecodesBareDigits) {
  EXPECT_EQ(encode_base64(""), "");
  EXPECT_EQ(encode_base64("f"), "Zg==");
  EXPECT_EQ(encode_base64("fo"), "Zm8=");
  EXPECT_EQ(encode_base64("\xFF\xEF\xBE"), "/+++");
  EXPECT_EQ(decode_base64_digits(""), "");
  EXPECT_EQ(decode_base64_digits("Zg"), "f");
  EXPECT_EQ(decode_base64_digits("Zm9vYmE"), "fooba");
  for (const char* bad : {"Z", "Zg==", " Zm8", "Zm-_"}) EXPECT_EQ(decode_base64_digits(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace sluice::codecs
