#include <array>
#include <ranges>

#include <sluice/flows/modules/standard/content/preset_media_types.hpp>

namespace sluice::standard_module {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view text = "text/plain";
constexpr std::string_view zip = "application/zip";
constexpr std::string_view ooxml = "application/x-tika-ooxml";
constexpr std::string_view ole = "application/x-tika-msoffice";
constexpr std::string_view matroska = "application/x-matroska";
constexpr std::string_view jar = "application/java-archive";

struct Preset {
  std::string_view name;
  std::string_view extensions;  ///< with spaces between them
  std::string_view parent{};
  /// Any one of these at `offset` shows the type, if the content also starts with `start`.
  std::array<std::string_view, 5> marks{};
  std::size_t offset = 0;
  std::string_view start{};
};

// A type comes after those that it narrows down.
// clang-format off
constexpr auto presets = std::to_array<Preset>({
    {"application/octet-stream", "bin"},
    {text, "txt text", "", {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}},
    {"text/csv", "csv"}, {"text/tab-separated-values", "tsv"}, {"text/x-log", "log"}, {"text/x-yaml", "yaml yml"},
    {"text/x-web-markdown", "md markdown"}, {"text/x-rst", "rest rst"}, {"text/x-asciidoc", "asciidoc adoc"},
    {"text/javascript", "js"}, {"text/css", "css"}, {"text/x-sql", "sql"}, {"text/x-python", "py"},
    {"text/x-java-properties", "properties"}, {"text/x-ini", "ini"}, {"text/x-config", "config conf cfg"},
    {"text/x-java-source", "java"}, {"text/x-chdr", "h"}, {"text/x-c++src", "cpp"}, {"text/x-go", "go"},
    {"text/x-ruby", "rb"}, {"text/x-perl", "pl"}, {"text/x-scala", "scala"}, {"text/x-groovy", "groovy"},
    {"text/x-diff", "diff"}, {"application/x-bat", "bat", text}, {"application/x-tex", "tex", text},
    {"application/json", "json", text},
    {"text/x-csrc", "c", "", {"#include "}},
    {"text/x-php", "php", "", {"<?php"}},
    {"text/calendar", "ics", "", {"BEGIN:VCALENDAR"}},
    {"text/x-vcard", "vcf", "", {"BEGIN:VCARD"}},
    {"application/x-sh", "sh", text, {"#!/", "#! /"}},
    {"application/rtf", "rtf", text, {"{\\rtf"}},
    {"application/mbox", "mbox", text},
    {"message/rfc822", "eml", text, {"From: ", "Received: ", "Return-Path:", "Delivered-To:", "MIME-Version:"}},
    {"application/xml", "xml xsd xsl", "", {"<?xml", "\xEF\xBB\xBF<?xml", "\xFF\xFE<\0?\0"sv, "\xFE\xFF\0<\0?"sv, "<!--"}},
    {"application/xslt+xml", "xslt"},
    {"application/pdf", "pdf", "", {"%PDF-", "\xEF\xBB\xBF%PDF-"}},
    {"application/postscript", "ps eps", "", {"%!PS"}},

    {"image/png", "png", "", {"\x89PNG\r\n\x1A\n"}},
    {"image/jpeg", "jpg jpeg", "", {"\xFF\xD8\xFF"}},
    {"image/gif", "gif", "", {"GIF87a", "GIF89a"}},
    {"image/tiff", "tiff tif", "", {"II*\0"sv, "MM\0*"sv}},
    {"image/bmp", "bmp", "", {"\1\0"sv}, 26, "BM"},
    {"image/vnd.microsoft.icon", "ico", "", {"\0\0\1\0"sv}},
    {"image/vnd.adobe.photoshop", "psd", "", {"8BPS\0"sv}},
    {"image/webp", "webp", "", {"WEBP"}, 8, "RIFF"},
    {"image/heic", "heic", "", {"ftypheic", "ftypheix"}, 4},
    {"image/avif", "avif", "", {"ftypavif"}, 4},
    {"audio/mpeg", "mpga mp3", "", {"ID3\2", "ID3\3", "ID3\4", "\xFF\xFB", "\xFF\xF3"}},
    {"audio/vnd.wave", "wav", "", {"WAVE"}, 8, "RIFF"},
    {"audio/x-flac", "flac", "", {"fLaC"}},
    {"audio/midi", "mid", "", {"MThd"}},
    {"audio/mp4", "mp4a m4a", "", {"ftypM4A "}, 4},
    {"audio/x-aac", "aac"},
    {"application/ogg", "ogx", "", {"OggS"}},
    {"audio/vorbis", "ogg", "application/ogg", {"vorbis"}, 29, "OggS"},
    {"video/mp4", "mp4", "", {"ftypmp41", "ftypmp42", "ftypisom"}, 4},
    {"video/quicktime", "qt mov", "", {"ftypqt"}, 4},
    {"video/x-msvideo", "avi", "", {"AVI "}, 8, "RIFF"},
    {"video/mpeg", "mpeg mpg", "", {"\0\0\1\xB3"sv, "\0\0\1\xBA"sv}},
    {"video/x-flv", "flv", "", {"FLV\1"}},
    {"video/x-ms-wmv", "wmv"},
    {matroska, "", "", {"\x1A\x45\xDF\xA3"}},
    {"video/x-matroska", "mkv", matroska}, {"video/webm", "webm", matroska},

    {"application/gzip", "gz tgz", "", {"\x1F\x8B"}},
    {"application/x-bzip2", "bz2", "", {"BZh"}},
    {"application/x-xz", "xz", "", {"\xFD" "7zXZ\0"sv}},
    {"application/zlib", "", "", {"x\x01", "x\x9C", "x\xDA"}},
    {"application/zstd", "zst", "", {"\x28\xB5\x2F\xFD"}},
    {"application/x-lz4", "lz4", "", {"\x04\x22\x4D\x18"}},
    {"application/x-compress", "z", "", {"\x1F\x9D"}},
    {"application/x-lzma", "lzma"}, {"application/x-brotli", "br"},
    {"application/x-7z-compressed", "7z", "", {"7z\xBC\xAF\x27\x1C"}},
    {"application/x-rar-compressed", "rar", "", {"Rar!\x1A"}},
    {"application/vnd.ms-cab-compressed", "cab", "", {"MSCF\0"sv}},
    {"application/x-cpio", "cpio", "", {"\xC7\x71"}},
    {"application/x-archive", "ar", "", {"!<arch>\n"}},
    {"application/x-debian-package", "deb", "application/x-archive", {"!<arch>\ndebian-binary"}},
    {"application/x-rpm", "rpm", "", {"\xED\xAB\xEE\xDB"}},
    {"application/x-iso9660-image", "iso", "", {"CD001"}, 32769},
    {"application/x-tar", "tar", "", {"ustar\0"sv, "ustar  \0"sv}, 257},
    {"application/x-gtar", "gtar", "application/x-tar"},
    {"application/flowfile-v1", "", "", {"ustar"}, 257, "flowfile.attributes"},
    {"application/flowfile-v3", "", "", {"NiFiFF3"}},

    {zip, "zip", "", {"PK\3\4", "PK\5\6"}},
    {jar, "jar", zip, {"META-INF/MANIFEST.MF"}, 30, "PK"},
    {"application/x-tika-java-web-archive", "war", jar}, {"application/vnd.android.package-archive", "apk", jar},
    {"application/vnd.google-earth.kmz", "kmz", zip},
    {"application/epub+zip", "epub", "", {"mimetypeapplication/epub+zip"}, 30, "PK"},
    {"application/vnd.oasis.opendocument.text", "odt", zip,
     {"mimetypeapplication/vnd.oasis.opendocument.text"}, 30, "PK"},
    {"application/vnd.oasis.opendocument.spreadsheet", "ods", zip,
     {"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"}, 30, "PK"},
    {"application/vnd.oasis.opendocument.presentation", "odp", zip,
     {"mimetypeapplication/vnd.oasis.opendocument.presentation"}, 30, "PK"},
    {ooxml, "", zip, {"[Content_Types].xml", "_rels/.rels"}, 30, "PK"},
    {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx", ooxml},
    {"application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx", ooxml},
    {"application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx", ooxml},
    {"application/vnd.ms-excel.sheet.macroenabled.12", "xlsm", ooxml},
    {ole, "", "", {"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"}},
    {"application/vnd.ms-excel", "xls", ole}, {"application/msword", "doc", ole},
    {"application/vnd.ms-powerpoint", "ppt", ole}, {"application/vnd.ms-outlook", "msg", ole},

    {"application/x-parquet", "parquet", "", {"PAR1"}},
    {"application/x-sqlite3", "", "", {"SQLite format 3\0"sv}},
    {"application/x-hdf", "hdf h5", "", {"\x89HDF\r\n"}},
    {"application/x-netcdf", "nc", "", {"CDF\1", "CDF\2"}},
    {"application/vnd.tcpdump.pcap", "pcap", "", {"\xD4\xC3\xB2\xA1", "\xA1\xB2\xC3\xD4"}},
    {"application/x-font-ttf", "ttf"}, {"application/x-font-otf", "otf", "", {"OTTO\0"sv}},
    {"application/x-x509-cert", "crt pem"}, {"application/pkix-cert", "cer"}, {"application/x-pkcs12", "p12"},
    {"application/x-shockwave-flash", "swf"},
    {"application/x-elf", "", "", {"\x7F" "ELF"}},
    {"application/x-executable", "", "", {"\2\0"sv}, 16, "\x7F" "ELF"},
    {"application/x-sharedlib", "", "", {"\3\0"sv}, 16, "\x7F" "ELF"},
    {"application/x-msdownload", "dll", "", {"MZ\0"sv, "MZ\x90", "MZP\0"sv, "MZx\0"sv}},
    {"application/x-dosexec", "exe", "application/x-msdownload"},
    {"application/java-vm", "class", "", {"\xCA\xFE\xBA\xBE"}},
    {"application/wasm", "wasm", "", {"\0asm"sv}},
});
// clang-format on

constexpr int usual_priority = 50;

MediaType expand(const Preset& preset) {
  MediaType type{std::string(preset.name), std::string(preset.parent)};
  for (const auto extension : std::views::split(preset.extensions, ' ')) {
    type.extensions.push_back(std::string(".").append(extension.begin(), extension.end()));
  }
  for (const std::string_view mark : preset.marks) {
    if (mark.empty()) break;
    type.magic.push_back({usual_priority,
                          {.bytes = std::string(mark),
                           .first_offset = preset.offset,
                           .last_offset = preset.offset,
                           .and_one_of = {{std::string(preset.start)}}}});
  }
  return type;
}

MediaType xml_dialect(std::string name, std::string extension, MediaType::Root root) {
  return {.name = std::move(name), .extensions = {std::move(extension)}, .roots = {std::move(root)}};
}

}  // namespace

std::vector<MediaType> preset_media_types() {
  MediaType html{.name = "text/html", .extensions = {".html", ".htm"}, .roots = {{"html"}}};
  for (const char* tag : {"<!doctype html", "<html", "<head>", "<title>"}) {
    html.magic.push_back({usual_priority - 10, {.bytes = tag, .last_offset = 64, .ignores_case = true}});
  }
  for (const char* tag : {"<body", "<div", "<h1", "\xEF\xBB\xBF<!doctype html", "\xEF\xBB\xBF<html"}) {
    html.magic.push_back({usual_priority + 1, {.bytes = tag, .ignores_case = true}});
  }
  MediaType svg = xml_dialect("image/svg+xml", ".svg", {"svg", "http://www.w3.org/2000/svg"});
  svg.magic.push_back({usual_priority, {"<svg"}});

  std::vector<MediaType> types{
      html,
      svg,
      xml_dialect("application/xhtml+xml", ".xhtml", {"html", "http://www.w3.org/1999/xhtml"}),
      xml_dialect("application/rss+xml", ".rss", {"rss"}),
      xml_dialect("application/atom+xml", ".atom", {"feed", "http://www.w3.org/2005/Atom"}),
      xml_dialect("application/rdf+xml", ".rdf", {"RDF"}),
      xml_dialect("application/vnd.google-earth.kml+xml", ".kml", {"kml"}),
  };
  for (const Preset& preset : presets) types.push_back(expand(preset));
  return types;
}

}  // namespace sluice::standard_module
