#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <utility>

#include <sluice/flows/modules/records/generate/value_kinds.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using records::TypeKind;
using records::Value;

/// Each kind of text, with `|` between its patterns. Host names, IP addresses and phone numbers are from the ranges
/// that are reserved for examples or private use, so that a flow which uses them reaches no stranger.
constexpr auto texts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Address.buildingNumber", "%|%#|%##|%###"},
    {"Address.city",
     "Ashford|Bayview|Brookfield|Cedar Falls|Clayton|Dover|Eastport|Fairview|Franklin|Glendale|Greenville|Hillcrest|"
     "Kingston|Lakewood|Madison|Milton|Newport|Oakdale|Riverside|Salem|Springfield|Westfield"},
    {"Address.cityName", "{Address.city}"},
    {"Address.country", "{Country.name}"},
    {"Address.countryCode", "AR|AU|BR|CA|CN|DE|EG|ES|FR|GB|IN|IT|JP|KE|MX|NG|NO|PE|PL|US"},
    {"Address.fullAddress", "{Address.streetAddress}, {Address.city}, {Address.stateAbbr} {Address.zipCode}"},
    {"Address.latitude", "%.######|-%.######|{Tens}#.######|-{Tens}#.######"},
    {"Address.longitude", "%#.######|-%#.######|1{Tens}#.######|-1{Tens}#.######"},
    {"Address.postcode", "#####"},
    {"Address.secondaryAddress", "Apt. %##|Suite %##"},
    {"Address.state",
     "Alabama|Arizona|California|Colorado|Florida|Georgia|Illinois|Iowa|Maine|Michigan|Nevada|New "
     "York|Ohio|Oregon|Texas|"
     "Utah|Vermont|Washington"},
    {"Address.stateAbbr", "AL|AZ|CA|CO|FL|GA|IL|IA|ME|MI|NV|NY|OH|OR|TX|UT|VT|WA"},
    {"Address.streetAddress", "{Address.buildingNumber} {Address.streetName}"},
    {"Address.streetAddressNumber", "{Address.buildingNumber}"},
    {"Address.streetName", "{Name.lastName} {Address.streetSuffix}"},
    {"Address.streetSuffix", "Avenue|Court|Drive|Lane|Place|Road|Square|Street|Way"},
    {"Address.timeZone",
     "Africa/Nairobi|America/Chicago|America/Lima|America/New_York|Asia/Kolkata|Asia/Tokyo|Australia/Sydney|Europe/"
     "Berlin|"
     "Europe/London|Europe/Oslo"},
    {"Address.zipCode", "#####"},
    {"Adjective", "Compact|Durable|Elegant|Handy|Heavy|Light|Modern|Practical|Rustic|Simple|Sleek|Small"},
    {"Animal.name", "badger|bear|camel|crow|dolphin|eagle|fox|frog|goat|horse|lion|otter|owl|rabbit|tiger|whale|wolf"},
    {"App.name", "{Noun}ly|{Noun} Pro|My{Noun}"},
    {"App.version", "#.#.#|%.%#"},
    {"Book.author", "{Name.fullName}"},
    {"Book.genre", "Biography|Crime|Fantasy|History|Poetry|Romance|Science fiction|Travel"},
    {"Book.publisher", "{Name.lastName} Press|{Address.city} Books"},
    {"Book.title", "The {Adjective} {Noun}|A {Noun} in {Address.city}|The Last {Noun}"},
    {"Color.name", "black|blue|brown|cyan|gold|green|grey|indigo|lime|olive|orange|pink|purple|red|teal|white|yellow"},
    {"Commerce.brand", "{Name.lastName}"},
    {"Commerce.department", "Baby|Books|Clothing|Electronics|Games|Garden|Grocery|Health|Home|Music|Sports|Tools|Toys"},
    {"Commerce.material", "Aluminum|Bronze|Copper|Cotton|Glass|Leather|Paper|Plastic|Rubber|Steel|Wooden|Wool"},
    {"Commerce.price", "%.##|%#.##"},
    {"Commerce.productName", "{Adjective} {Commerce.material} {Noun}"},
    {"Commerce.promotionCode", "{Adjective}Deal######"},
    {"Commerce.vendor", "{Company.name}"},
    {"Company.industry",
     "Banking|Construction|Education|Energy|Farming|Health Care|Insurance|Logistics|Retail|Software"},
    {"Company.name",
     "{Name.lastName} {Company.suffix}|{Name.lastName}-{Name.lastName}|{Name.lastName} and {Name.lastName}"},
    {"Company.profession", "accountant|architect|baker|chemist|dentist|engineer|farmer|lawyer|nurse|pilot|teacher"},
    {"Company.suffix", "Group|Inc|LLC|Ltd"},
    {"Company.url", "{Internet.url}"},
    {"Country.capital",
     "Berlin|Cairo|Canberra|Lima|London|Madrid|Nairobi|New Delhi|Oslo|Ottawa|Paris|Rome|Tokyo|Warsaw"},
    {"Country.countryCode2", "ar|au|br|ca|cn|de|eg|es|fr|gb|in|it|jp|ke|mx|ng|no|pe|pl|us"},
    {"Country.countryCode3", "arg|aus|bra|can|chn|deu|egy|esp|fra|gbr|ind|ita|jpn|ken|mex|nga|nor|per|pol|usa"},
    {"Country.currency", "{Currency.name}"},
    {"Country.currencyCode", "{Currency.code}"},
    {"Country.name",
     "Argentina|Australia|Brazil|Canada|China|Egypt|France|Germany|India|Italy|Japan|Kenya|Mexico|Nigeria|Norway|Peru|"
     "Poland|Spain|United Kingdom|United States"},
    {"Crypto.SHA-256", "{Hex32}{Hex32}"},
    {"Crypto.SHA-512", "{Hex32}{Hex32}{Hex32}{Hex32}"},
    {"Currency.code", "AUD|BRL|CAD|CHF|CNY|EUR|GBP|INR|JPY|MXN|NOK|USD"},
    {"Currency.name", "Canadian Dollar|Euro|Indian Rupee|Mexican Peso|Pound Sterling|Swiss Franc|US Dollar|Yen"},
    {"Demographic.maritalStatus", "Divorced|Married|Never married|Separated|Widowed"},
    {"Demographic.sex", "Female|Male"},
    {"Dog.breed", "Beagle|Boxer|Collie|Dachshund|Greyhound|Husky|Labrador|Poodle|Pug|Whippet"},
    {"Dog.name", "Bella|Buddy|Coco|Daisy|Luna|Max|Milo|Rocky"},
    {"Educator.university", "{Address.city} University|{Address.city} College"},
    {"File.extension", "csv|gif|html|jpg|json|mp3|pdf|png|txt|xml|zip"},
    {"File.fileName", "{Lorem.word}_{Lorem.word}.{File.extension}"},
    {"File.mimeType", "application/json|application/pdf|application/zip|image/jpeg|image/png|text/csv|text/plain"},
    {"Food.dish", "Ceviche|Curry|Falafel|Lasagne|Paella|Pho|Pizza|Ramen|Risotto|Sushi|Tacos"},
    {"Food.fruit", "Apple|Banana|Cherry|Fig|Grape|Lemon|Mango|Orange|Peach|Pear|Plum"},
    {"Food.ingredient", "Butter|Eggs|Flour|Garlic|Honey|Lentils|Milk|Oats|Olive Oil|Rice|Salt"},
    {"Food.vegetable", "Beans|Broccoli|Cabbage|Carrot|Leek|Onion|Peas|Potato|Pumpkin|Spinach"},
    {"Gender.binaryTypes", "Female|Male"},
    {"Hex32", "********************************"},
    {"IdNumber.ssnValid", "9##-%#-%###"},
    {"IdNumber.valid", "{IdNumber.ssnValid}"},
    {"Internet.domainName", "{Lorem.word}.example.{Internet.domainSuffix}"},
    {"Internet.domainSuffix", "com|net|org"},
    {"Internet.domainWord", "{Lorem.word}"},
    {"Internet.emailAddress", "{Internet.username}@example.{Internet.domainSuffix}"},
    {"Internet.httpMethod", "DELETE|GET|HEAD|PATCH|POST|PUT"},
    {"Internet.ipV4Address", "192.0.2.{Octet}|198.51.100.{Octet}|203.0.113.{Octet}"},
    {"Internet.ipV6Address", "2001:0db8:****:****:****:****:****:****"},
    {"Internet.macAddress", "02:**:**:**:**:**"},
    {"Internet.password", "{Lorem.word}^****^##"},
    {"Internet.privateIpV4Address", "10.{Octet}.{Octet}.{Octet}|192.168.{Octet}.{Octet}"},
    {"Internet.safeEmailAddress", "{Internet.emailAddress}"},
    {"Internet.slug", "{Lorem.word}_{Lorem.word}"},
    {"Internet.url", "https://{Internet.domainName}/{Lorem.word}"},
    {"Internet.username", "{Login}.{Lorem.word}|{Login}%###"},
    {"Internet.uuid", "********-****-4***-{UuidVariant}***-************"},
    {"Job.field", "Accounting|Design|Education|Engineering|Legal|Marketing|Research|Sales|Support"},
    {"Job.position", "Analyst|Assistant|Consultant|Coordinator|Director|Manager|Specialist|Technician"},
    {"Job.seniority", "Associate|Chief|Junior|Lead|Principal|Senior"},
    {"Job.title", "{Job.seniority} {Job.field} {Job.position}|{Job.field} {Job.position}"},
    {"Login", "ada|ana|ben|bo|chen|eva|ivan|kim|leo|lina|mia|noor|omar|raj|sam|tom|yuki|zoe"},
    {"Lorem.paragraph", "{Lorem.sentence} {Lorem.sentence} {Lorem.sentence}"},
    {"Lorem.sentence",
     "{Opening} {Lorem.word} {Lorem.word}.|{Opening} {Lorem.word} {Lorem.word} {Lorem.word} {Lorem.word}."},
    {"Lorem.word",
     "aliqua|amet|anim|aute|cillum|culpa|dolor|duis|elit|enim|esse|fugiat|ipsum|irure|labore|lorem|magna|minim|nisi|"
     "nulla|"
     "quis|sed|sint|tempor|velit|veniam"},
    {"Name.firstName",
     "Ada|Aisha|Ana|Ben|Carlos|Chen|Clara|Daniel|Elena|Emma|Fatima|Felix|Grace|Hana|Ingrid|Ivan|James|Kofi|Leo|Lucia|"
     "Maria|"
     "Mei|Nina|Noah|Olivia|Omar|Priya|Raj|Sara|Sofia|Tom|Yuki"},
    {"Name.fullName", "{Name.firstName} {Name.lastName}"},
    {"Name.lastName",
     "Adams|Ali|Baker|Berg|Brown|Clark|Costa|Diaz|Evans|Fischer|Garcia|Hall|Ito|Jones|Khan|Kim|Kowalski|Lee|Lopez|"
     "Martin|"
     "Miller|Nguyen|Novak|Okafor|Patel|Rossi|Silva|Singh|Smith|Taylor|Wang|Young"},
    {"Name.name", "{Name.fullName}"},
    {"Name.nameWithMiddle", "{Name.firstName} {Name.firstName} {Name.lastName}"},
    {"Name.prefix", "Dr.|Miss|Mr.|Mrs.|Ms."},
    {"Name.suffix", "II|III|Jr.|MD|PhD|Sr."},
    {"Name.title", "{Job.title}"},
    {"Name.username", "{Internet.username}"},
    {"Nation.capitalCity", "{Country.capital}"},
    {"Nation.language", "Arabic|Chinese|English|French|German|Hindi|Japanese|Portuguese|Spanish|Swahili"},
    {"Nation.nationality", "Brazilian|Canadian|Egyptian|French|German|Indian|Japanese|Kenyan|Mexican|Norwegian"},
    {"Noun", "Bag|Bench|Bottle|Chair|Clock|Coat|Hat|Kettle|Key|Lamp|Plate|Table|Wallet|Watch"},
    {"Octet", "%|%#|1##"},
    {"Opening", "Duis|Enim|Lorem|Nulla|Quis|Sed|Velit"},
    {"PhoneNumber.cellPhone", "{PhoneNumber.phoneNumber}"},
    {"PhoneNumber.extension", "####"},
    {"PhoneNumber.phoneNumber", "(2##) 555-01##|(4##) 555-01##|(7##) 555-01##"},
    {"PhoneNumber.phoneNumberInternational", "+1 2##-555-01##|+1 4##-555-01##|+1 7##-555-01##"},
    {"ProgrammingLanguage.name", "C|Fortran|Go|Haskell|Java|JavaScript|Kotlin|Lisp|Python|Ruby|Rust|SQL"},
    {"Stock.nsdqSymbol", "^^^^"},
    {"Stock.nyseSymbol", "^^^"},
    {"Tens", "1|2|3|4|5|6|7"},
    {"University.name", "{Educator.university}"},
    {"UuidVariant", "8|9|a|b"},
    {"Vehicle.color", "Black|Blue|Green|Grey|Red|Silver|White"},
    {"Vehicle.fuelType", "Diesel|Electric|Gasoline|Hybrid"},
    {"Vehicle.licensePlate", "^^^-####"},
    {"Weather.description", "Clear|Cloudy|Drizzle|Fog|Hail|Rain|Snow|Sunny|Thunderstorms|Windy"},
});

std::vector<ValueKind> all_kinds() {
  using Int = std::numeric_limits<std::int32_t>;
  std::vector<ValueKind> kinds{
      {"Boolean.bool", TypeKind::boolean, {"true", "false"}},
      {"DateAndTime.birthday", TypeKind::date, {}, -23'741, -6'575},  // from 65 to 18 years ago
      {"DateAndTime.futureDate", TypeKind::date, {}, 1, 365},
      {"DateAndTime.pastDate", TypeKind::date, {}, -365, -1},
      {"Number.Integer", TypeKind::int32, {}, Int::min(), Int::max()},
  };
  for (const auto& [name, patterns] : texts) {
    ValueKind& kind = kinds.emplace_back(ValueKind{name});
    for (const auto pattern : std::views::split(patterns, '|'))
      kind.patterns.emplace_back(pattern.begin(), pattern.end());
  }
  std::ranges::sort(kinds, {}, &ValueKind::name);
  return kinds;
}

/// The characters that a mark in a pattern stands for. Empty for any other character.
std::string_view alphabet_of(char mark) {
  if (mark == '#') return "0123456789";
  if (mark == '%') return "123456789";
  if (mark == '^') return "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return mark == '*' ? "0123456789abcdef" : "";
}

void append_text(const ValueKind& kind, RandomSource& random, std::string& out) {
  const std::string_view pattern = kind.patterns[random.below(kind.patterns.size())];
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '{') {
      const std::size_t start = at + 1;
      at = pattern.find('}', start);
      append_text(value_kind(pattern.substr(start, at - start)), random, out);
    } else {
      const std::string_view alphabet = alphabet_of(pattern[at]);
      out += alphabet.empty() ? pattern[at] : alphabet[random.below(alphabet.size())];
    }
  }
}

}  // namespace

Value ValueKind::make(RandomSource& random, records::Arena& arena) const {
  if (type == TypeKind::int32) return arena.integer(random.between(least, most));
  if (type == TypeKind::date) {
    const std::int64_t day = random.now_seconds / records::day_seconds + random.between(least, most);
    return Value::temporal(records::Kind::date, {day * records::day_seconds, 0});
  }
  const Pooled<std::string> text;
  text->clear();
  append_text(*this, random, *text);
  return type == TypeKind::boolean ? Value::boolean(*text == "true") : Value::string(arena.keep(*text));
}

std::span<const ValueKind> value_kinds() {
  static const std::vector<ValueKind> kinds = all_kinds();
  return kinds;
}

const ValueKind& value_kind(std::string_view name) {
  const std::span<const ValueKind> kinds = value_kinds();
  const auto found = std::ranges::lower_bound(kinds, name, {}, &ValueKind::name);
  SLUICE_ASSERT(found != kinds.end() && found->name == name);
  return *found;
}

}  // namespace sluice::records_module
