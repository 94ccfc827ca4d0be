#include <gmock/gmock.h>

#include <sluice/flows/codecs/compression.hpp>
#include <sluice/flows/net/http/content_coding.hpp>

namespace sluice::http {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string compressed(const std::unique_ptr<codecs::Codec>& codec, std::string_view text) {
  std::string bytes;
  while (!codec->convert(text, true, [&](std::string_view piece) { bytes += piece; })) {
  }
  return bytes;
}

std::string decoded(Coding coding, std::string_view bytes, std::size_t piece_size) {
  std::string text;
  const Push keep = [&](std::string_view piece) { text += piece; };
  BodyDecoder decoder(coding, 1);
  for (std::size_t start = 0; start < bytes.size(); start += piece_size) {
    decoder.write(bytes.substr(start, piece_size), keep);
  }
  decoder.finish(keep);
  return text;
}

// Raw deflate has no trailer, so its last byte may be taken in while output is still to come.
TEST(BodyDecoder, YieldsAllOfABodyWhoseEndExpandsPastTheBuffer) {
  for (std::size_t size = 65'530; size < 65'900; size += 37) {
    const std::string text(size, 'x');
    for (const std::size_t piece_size : {1, 1000}) {
      EXPECT_TRUE(decoded(Coding::deflate, compressed(codecs::raw_deflate_compressor(9), text), piece_size) == text);
    }
  }
}

TEST(BodyDecoder, TakesSeveralMembersOnlyInGzip) {
  const std::string member = compressed(codecs::gzip_compressor(1), "ab");
  const std::string stream = compressed(codecs::zlib_compressor(1), "ab");
  for (const std::size_t piece_size : {1, 1000}) {
    EXPECT_EQ(decoded(Coding::gzip, member + member, piece_size), "abab");
    EXPECT_THAT([&] { decoded(Coding::deflate, stream + stream, piece_size); },
                ThrowsMessage<Error>(HasSubstr("more bytes follow")));
    EXPECT_THAT([&] { decoded(Coding::gzip, member.substr(0, member.size() - 1), piece_size); },
                ThrowsMessage<Error>(HasSubstr("cut short")));
  }
}

}  // namespace
}  // namespace sluice::http
