#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <unicode/locid.h>
#include <unicode/strenum.h>
#include <unicode/timezone.h>
#include <unicode/tznames.h>

#include <sluice/flows/time/zone_names.hpp>

namespace sluice::time {
namespace {

struct Abbreviations {
  std::string_view region;
  std::string_view standard;  ///< with spaces between them
  std::string_view others;    ///< for summer time, and for all seasons
};

/// Those that Java reads. ICU and the time zone database lack most of them. GST and AMT are left out, since each stands
/// for zones that are hours apart.
constexpr auto abbreviations = std::to_array<Abbreviations>({
    {"Africa/Johannesburg", "SAST", "SAT"},
    {"Africa/Lagos", "WAT", "WAST"},
    {"Africa/Maputo", "CAT", "CAST"},
    {"Africa/Nairobi", "EAT", ""},
    {"America/Anchorage", "AKST", "AKDT AKT"},
    {"America/Argentina/Buenos_Aires", "ART", "ARST"},
    {"America/Asuncion", "PYT", "PYST"},
    {"America/Bogota", "COT", "COST"},
    {"America/Caracas", "VET", "VEST"},
    {"America/Cayenne", "GFT", "GFST"},
    {"America/Chicago", "CST", "CDT CT"},
    {"America/Denver", "MST", "MDT MT"},
    {"America/Guayaquil", "ECT", "ECST"},
    {"America/Guyana", "GYT", "GYST"},
    {"America/Halifax", "AST", "ADT AT"},
    {"America/La_Paz", "BOT", "BOST"},
    {"America/Lima", "PET", "PEST"},
    {"America/Los_Angeles", "PST", "PDT PT"},
    {"America/Miquelon", "PMST", "PMDT PMT"},
    {"America/Montevideo", "UYT", "UYST"},
    {"America/New_York", "EST", "EDT ET"},
    {"America/Noronha", "FNT", "FNST"},
    {"America/Nuuk", "WGT", "WGST"},
    {"America/Paramaribo", "SRT", "SRST"},
    {"America/Santiago", "CLT", "CLST"},
    {"America/Sao_Paulo", "BRT", "BRST"},
    {"America/Scoresbysund", "EGT", "EGST"},
    {"America/St_Johns", "NST", "NDT NT"},
    {"Antarctica/Davis", "DAVT", "DAVST"},
    {"Antarctica/DumontDUrville", "DDUT", "DDUST"},
    {"Antarctica/Mawson", "MAWT", "MAWST"},
    {"Antarctica/Rothera", "ROTT", "ROTST"},
    {"Antarctica/Syowa", "SYOT", "SYOST"},
    {"Antarctica/Vostok", "VOST", "VOSST"},
    {"Asia/Almaty", "ALMT", "ALMST"},
    {"Asia/Anadyr", "ANAT", "ANAST"},
    {"Asia/Aqtobe", "AQTT", "AQTST"},
    {"Asia/Ashgabat", "TMT", "TMST"},
    {"Asia/Baku", "AZT", "AZST"},
    {"Asia/Bangkok", "ICT", "ICST"},
    {"Asia/Bishkek", "KGT", "KGST"},
    {"Asia/Brunei", "BNT", "BNST"},
    {"Asia/Dhaka", "BDT", "BDST"},
    {"Asia/Dili", "TLT", "TLST"},
    {"Asia/Dushanbe", "TJT", "TJST"},
    {"Asia/Hong_Kong", "HKT", "HKST"},
    {"Asia/Hovd", "HOVT", "HOVST"},
    {"Asia/Irkutsk", "IRKT", "IRKST"},
    {"Asia/Jakarta", "WIB", "WIST"},
    {"Asia/Jayapura", "WIT", ""},
    {"Asia/Jerusalem", "", "IDT IT"},
    {"Asia/Kabul", "AFT", "AFST"},
    {"Asia/Kamchatka", "PETT", "PETST"},
    {"Asia/Karachi", "PKT", "PKST"},
    {"Asia/Kathmandu", "NPT", "NPST"},
    {"Asia/Kolkata", "IST", ""},
    {"Asia/Krasnoyarsk", "KRAT", "KRAST"},
    {"Asia/Kuala_Lumpur", "MYT", "MYST"},
    {"Asia/Magadan", "MAGT", "MAGST"},
    {"Asia/Makassar", "WITA", ""},
    {"Asia/Novosibirsk", "NOVT", "NOVST"},
    {"Asia/Omsk", "OMST", "OMSST"},
    {"Asia/Oral", "ORAT", "ORAST"},
    {"Asia/Qostanay", "QOST", "QOSST"},
    {"Asia/Qyzylorda", "QYZT", "QYZST"},
    {"Asia/Sakhalin", "SAKT", "SAKST"},
    {"Asia/Seoul", "KST", "KDT KT"},
    {"Asia/Singapore", "SGT", "SGST"},
    {"Asia/Srednekolymsk", "SRET", "SREDT"},
    {"Asia/Tashkent", "UZT", "UZST"},
    {"Asia/Tbilisi", "GET", "GEST"},
    {"Asia/Tehran", "IRST", "IRDT IRT"},
    {"Asia/Thimphu", "BTT", "BTST"},
    {"Asia/Tokyo", "JST", "JDT JT"},
    {"Asia/Ulaanbaatar", "CHOT ULAT", "CHOST ULAST"},
    {"Asia/Urumqi", "XJT", "XJDT"},
    {"Asia/Vladivostok", "VLAT", "VLAST"},
    {"Asia/Yakutsk", "YAKT", "YAKST"},
    {"Asia/Yangon", "MMT", "MMST"},
    {"Asia/Yekaterinburg", "YEKT", "YEKST"},
    {"Atlantic/Azores", "AZOT", "AZOST"},
    {"Atlantic/Cape_Verde", "CVT", "CVST"},
    {"Atlantic/Stanley", "FKT", "FKST"},
    {"Australia/Adelaide", "ACST", "ACDT ACT"},
    {"Australia/Eucla", "ACWST", "ACWDT ACWT"},
    {"Australia/Lord_Howe", "LHST", "LHDT LHT"},
    {"Australia/Perth", "AWST", "AWDT AWT"},
    {"Australia/Sydney", "AEST", "AEDT AET"},
    {"Europe/Bucharest", "EET", "EEST"},
    {"Europe/Istanbul", "TRT", "TRST"},
    {"Europe/Lisbon", "WET", "WEST"},
    {"Europe/London", "", "BST"},
    {"Europe/Moscow", "MSK", "MSD"},
    {"Europe/Paris", "CET MET", "CEST MEST"},
    {"Europe/Samara", "SAMT", "SAMST"},
    {"GMT", "GMT", ""},
    {"Indian/Chagos", "IOT", "IOST"},
    {"Indian/Christmas", "CXT", "CXST"},
    {"Indian/Cocos", "CCT", "CCST"},
    {"Indian/Kerguelen", "TFT", "TFST"},
    {"Indian/Mahe", "SCT", "SCST"},
    {"Indian/Maldives", "MVT", "MVST"},
    {"Indian/Mauritius", "MUT", "MUST"},
    {"Indian/Reunion", "RET", "REST"},
    {"Pacific/Apia", "WSST", "WSDT WST"},
    {"Pacific/Auckland", "NZST", "NZDT NZT"},
    {"Pacific/Chatham", "CHAST", "CHADT CHAT"},
    {"Pacific/Chuuk", "CHUT", "CHUST"},
    {"Pacific/Easter", "EAST", "EASST"},
    {"Pacific/Efate", "VUT", "VUST"},
    {"Pacific/Fakaofo", "TKT", "TKST"},
    {"Pacific/Fiji", "FJT", "FJST"},
    {"Pacific/Funafuti", "TVT", "TVST"},
    {"Pacific/Galapagos", "GALT", "GALST"},
    {"Pacific/Gambier", "GAMT", "GAMST"},
    {"Pacific/Guadalcanal", "SBT", "SBST"},
    {"Pacific/Guam", "ChST", "ChDT ChT"},
    {"Pacific/Honolulu", "HAST HST", "HADT HAT HDT"},
    {"Pacific/Kanton", "PHOT", "PHOST"},
    {"Pacific/Kiritimati", "LINT", "LINST"},
    {"Pacific/Kosrae", "KOST", "KOSST"},
    {"Pacific/Majuro", "MHT", "MHST"},
    {"Pacific/Marquesas", "MART", "MARST"},
    {"Pacific/Nauru", "NRT", "NRST"},
    {"Pacific/Niue", "NUT", "NUST"},
    {"Pacific/Norfolk", "NFT", "NFST"},
    {"Pacific/Noumea", "NCT", "NCST"},
    {"Pacific/Pago_Pago", "SST", "SDT"},
    {"Pacific/Palau", "PWT", "PWST"},
    {"Pacific/Pohnpei", "PONT", "PONST"},
    {"Pacific/Port_Moresby", "PGT", "PGST"},
    {"Pacific/Rarotonga", "CKT", "CKHST"},
    {"Pacific/Tahiti", "TAHT", "TAHST"},
    {"Pacific/Tarawa", "GILT", "GILST"},
    {"Pacific/Tongatapu", "TOT", "TOST"},
    {"Pacific/Wake", "WAKT", "WAKST"},
    {"Pacific/Wallis", "WFT", "WFST"},
    {"UTC", "UTC", ""},
});

constexpr std::size_t longest_abbreviation = 5;
constexpr std::size_t longest_name = 64;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

class NameTable {
 public:
  /// Of two zones with one name, the first stays.
  void add(std::string name, std::string region, bool is_standard) {
    std::string key = lower_case(name);
    entries_.try_emplace(std::move(key), Entry{std::move(name), std::move(region), is_standard});
  }

  std::optional<NamedZone> find(std::string_view name, bool ignores_case) const {
    const auto found = entries_.find(lower_case(name));
    if (found == entries_.end() || (!ignores_case && found->second.name != name)) return std::nullopt;
    return NamedZone{found->second.region, found->second.is_standard, name.size()};
  }

 private:
  struct Entry {
    std::string name;
    std::string region;
    bool is_standard;
  };

  std::unordered_map<std::string, Entry> entries_;  ///< by the name in lower case
};

NameTable short_names() {
  NameTable table;
  for (const auto& [region, standard, others] : abbreviations) {
    for (auto [rest, is_standard] : {std::pair(standard, true), std::pair(others, false)}) {
      while (!rest.empty()) {
        const std::string_view name = rest.substr(0, rest.find(' '));
        table.add(std::string(name), std::string(region), is_standard);
        rest.remove_prefix(std::min(name.size() + 1, rest.size()));
      }
    }
  }
  return table;
}

/// A place whose time has a name, as in `Pacific Standard Time` or `Istanbul Time`.
struct Place {
  std::string name;
  std::string region;
};

/// Those that recent releases of Java name, and older ones of ICU do not.
std::vector<Place> recent_places() {
  return {{"American Samoa", "Pacific/Pago_Pago"},
          {"Greenland", "America/Nuuk"},
          {"Kazakhstan", "Asia/Almaty"},
          {"Taiwan", "Asia/Taipei"},
          {"Timor-Leste", "Asia/Dili"},
          {"Turkey", "Europe/Istanbul"},
          {"Türkiye", "Europe/Istanbul"}};
}

constexpr auto endings = std::to_array<std::string_view>({" Standard Time", " Daylight Time", " Summer Time", " Time"});

std::string utf8_of(const icu::UnicodeString& text) {
  std::string utf8;
  return text.toUTF8String(utf8);
}

NameTable full_names() {
  NameTable table;
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::TimeZoneNames> names(icu::TimeZoneNames::createInstance(icu::Locale::getUS(), status));
  if (!names) return table;
  std::vector<Place> places = recent_places();
  icu::UnicodeString result;
  const auto add = [&](const icu::UnicodeString& id, const std::string& region, auto display_name) {
    for (const UTimeZoneNameType type : {UTZNM_LONG_STANDARD, UTZNM_LONG_DAYLIGHT, UTZNM_LONG_GENERIC}) {
      const std::string name = utf8_of((*names.*display_name)(id, type, result));
      const auto ending = std::ranges::find_if(endings, [&](std::string_view one) { return name.ends_with(one); });
      if (ending == endings.end()) continue;
      table.add(name, region, type == UTZNM_LONG_STANDARD);
      places.push_back({name.substr(0, name.size() - ending->size()), region});
    }
  };
  // A metazone is a group of regions that share their names. A few regions have names of their own as well.
  const std::unique_ptr<icu::StringEnumeration> metazones(names->getAvailableMetaZoneIDs(status));
  while (const icu::UnicodeString* id = metazones ? metazones->snext(status) : nullptr) {
    add(*id, utf8_of(names->getReferenceZoneID(*id, "001", result)), &icu::TimeZoneNames::getMetaZoneDisplayName);
  }
  const std::unique_ptr<icu::StringEnumeration> regions(
      icu::TimeZone::createTimeZoneIDEnumeration(UCAL_ZONE_TYPE_CANONICAL, nullptr, nullptr, status));
  while (const icu::UnicodeString* id = regions ? regions->snext(status) : nullptr) {
    add(*id, utf8_of(*id), &icu::TimeZoneNames::getTimeZoneDisplayName);
    if (names->getExemplarLocationName(*id, result).length() > 0) places.push_back({utf8_of(result), utf8_of(*id)});
  }
  // Where English has no name for a region or a season, Java makes one up from the place.
  for (const auto& [name, region] : places) {
    for (const std::string_view ending : endings)
      table.add(name + std::string(ending), region, ending == endings.front());
  }
  return table;
}

}  // namespace

std::optional<NamedZone> zone_named_at(std::string_view text, bool ignores_case) {
  constexpr std::string_view last_word = " time";
  if (const std::size_t at = lower_case(text.substr(0, longest_name)).find(last_word); at != std::string::npos) {
    static const NameTable table = full_names();
    if (const auto zone = table.find(text.substr(0, at + last_word.size()), ignores_case)) return zone;
  }
  static const NameTable table = short_names();
  for (std::size_t size = std::min(text.size(), longest_abbreviation); size > 0; --size) {
    if (const auto zone = table.find(text.substr(0, size), ignores_case)) return zone;
  }
  return std::nullopt;
}

}  // namespace sluice::time
