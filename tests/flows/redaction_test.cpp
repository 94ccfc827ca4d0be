#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/model/redaction_pass.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/session/column_builder.hpp>

namespace sluice::testing {
namespace {

using Source = AttributeChanges::Source;
using Layers = std::shared_ptr<const AttributeLayer>;

std::shared_ptr<const Traits> traits_with(Layers attributes) {
  return std::make_shared<Traits>(Traits{std::move(attributes)});
}

/// The same flowfiles twice: as siblings with columns, and each with layers of its own.
struct TwoForms {
  explicit TwoForms(std::size_t count) : own(count) {}

  void change(const std::vector<AttributeChanges>& changes) {
    session::ColumnBuilder builder;
    for (std::size_t serial = 0; serial < own.size(); ++serial) {
      ASSERT_TRUE(builder.add(serial, changes[serial]));
      own[serial] = AttributeLayer::stack(own[serial], changes[serial]);
    }
    auto [constants, columns] = builder.take(environment);
    shared = AttributeLayer::stack(shared, std::move(constants), std::move(columns));
  }

  SystemEnvironment environment;
  Layers shared;
  std::vector<Layers> own;
};

class RandomAttributes {
 public:
  explicit RandomAttributes(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// Whole credentials, and pieces that make one only with their neighbours in the same value.
  std::string text() {
    static const std::vector<std::string> pieces{"password",
                                                 "token",
                                                 "pin",
                                                 "key",
                                                 "user",
                                                 "=",
                                                 " = ",
                                                 ":",
                                                 ": ",
                                                 "\":\"",
                                                 "' : '",
                                                 "\\\":\\\"",
                                                 "\"",
                                                 "?",
                                                 "&",
                                                 " ",
                                                 "<",
                                                 ">",
                                                 "</",
                                                 "/",
                                                 "http",
                                                 "://",
                                                 "u:p@h",
                                                 "@",
                                                 "Bearer ",
                                                 "bASIC ",
                                                 "dXNlcjpwdw==",
                                                 "abc-12345",
                                                 "true",
                                                 "12:30:00",
                                                 "first-secret",
                                                 "second secret",
                                                 "second%20secret",
                                                 "second+secret",
                                                 "parameter-1",
                                                 "parameter%2d1",
                                                 "short",
                                                 "********",
                                                 "a-secret-of-more-than-24-letters",
                                                 "a-secret-of-more-than-24",
                                                 "?sig=x",
                                                 "<pin>1</pin>",
                                                 "{\"token\":7}",
                                                 "Token: abc-12345",
                                                 "ftp://u:p@h/",
                                                 "'pwd'  :'x'"};
    std::string text;
    for (std::size_t left = below(2) == 0 ? 1 : below(7); left > 0; --left) text += pieces[below(pieces.size())];
    return text;
  }

  std::vector<AttributeChanges> changes(std::size_t count) {
    std::vector<AttributeChanges> all(count);
    for (const char* name : {"a", "b", "c", "access_token", "pin", "http.query.string"}) {
      if (below(3) != 0) continue;
      const bool is_constant = below(3) == 0;
      const std::string constant = text();
      for (AttributeChanges& changes : all) {
        const std::size_t choice = is_constant ? 0 : below(8);
        if (choice == 6) changes.put(name, Source::removed);
        if (choice < 6) changes.put(name, Source::text, choice == 0 ? constant : text());
      }
    }
    return all;
  }

 private:
  std::mt19937_64 random_;
};

void expect_same(const FlowFile& one, const FlowFile& other) {
  EXPECT_EQ(one.attributes(), other.attributes());
  EXPECT_EQ(masked_attributes(one), masked_attributes(other));
}

TEST(Redaction, GivesSiblingsWithColumnsTheMasksThatEachWouldGetAlone) {
  std::size_t masks = 0;
  for (std::uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomAttributes random(seed);
    const Redactor redactor = seed % 2 == 0 ? Redactor() : Redactor({"p*n"}, {"parameter-1"});
    redaction::SearchedColumns searched;
    TwoForms forms(1 + random.below(30));
    for (std::size_t steps = 1 + random.below(4); steps > 0; --steps) {
      forms.change(random.changes(forms.own.size()));
      const auto siblings = traits_with(forms.shared);
      redaction::RedactionPass together(redactor, searched);
      for (std::size_t serial = 0; serial < forms.own.size(); ++serial) {
        const Row row{serial};
        const FlowFile sibling(siblings, row);
        const auto own = traits_with(forms.own[serial]);
        const FlowFile alone(own, row);
        const FlowFile recorded(redaction::RedactionPass(redactor, searched).traits(own, serial), row);
        expect_same({together.traits(siblings, serial), row}, recorded);
        expect_same(redactor.flowfile(sibling), redactor.flowfile(alone));
        const std::string message = random.text();
        EXPECT_EQ(redactor.message(message, &sibling), redactor.message(message, &alone));
        masks += masked_attributes(recorded).size();
      }
    }
  }
  EXPECT_GT(masks, 2000U);
}

std::vector<AttributeChanges> values_of(const char* name, const std::vector<std::string>& values) {
  std::vector<AttributeChanges> all(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) all[index].put(name, Source::text, values[index]);
  return all;
}

TEST(Redaction, MasksASharedAttributeOnlyForTheSiblingWhoseSecretItHolds) {
  TwoForms forms(2);
  forms.change(values_of("token", {"secret-one", "secret-two"}));
  forms.change(values_of("url", {"/secret-two", "/secret-two"}));
  const Redactor redactor;
  redaction::SearchedColumns searched;
  redaction::RedactionPass pass(redactor, searched);
  const auto traits = traits_with(forms.shared);
  EXPECT_EQ(FlowFile(pass.traits(traits, 0), {0}).attributes(),
            (AttributeMap{{"token", "********"}, {"url", "/secret-two"}}));
  EXPECT_EQ(FlowFile(pass.traits(traits, 1), {1}).attributes(),
            (AttributeMap{{"token", "********"}, {"url", "/********"}}));
  const FlowFile first(traits, {0});
  EXPECT_EQ(redactor.message("secret-one secret-two", &first), "******** secret-two");
}

TEST(Redaction, SearchesSearchedColumnsAgainWhenThereIsANewSecret) {
  TwoForms forms(20);
  std::vector<std::string> values(20, "harmless");
  values[7] = "becomes-secret";
  forms.change(values_of("note", values));
  const Redactor redactor;
  redaction::SearchedColumns searched;
  const auto traits = traits_with(forms.shared);
  EXPECT_EQ(redaction::RedactionPass(redactor, searched).traits(traits, 7), traits);

  const auto with_secret =
      traits_with(AttributeLayer::stack(nullptr, values_of("token", {values[7]}).front(), forms.shared->columns));
  EXPECT_EQ(FlowFile(redaction::RedactionPass(redactor, searched).traits(with_secret, 7), {7}).get("note").text(),
            "********");
}

TEST(Redaction, MasksThePasswordInEachFormOfJdbcUrl) {
  for (const auto& [text, shown] : std::vector<std::pair<std::string, std::string>>{
           {"jdbc:postgresql://db/shop?password=a b<c&ssl=true",
            "jdbc:postgresql://db/shop?password=********&ssl=true"},
           {"jdbc:mysql://me:a;b@db/shop", "jdbc:mysql://me:********@db/shop"},
           {"jdbc:mysql://(host=db,password=abc)/shop", "jdbc:mysql://(host=db,password=********)/shop"},
           {"jdbc:sqlserver://db:1433;user=me@x;password=a'b;c=d",
            "jdbc:sqlserver://db:1433;user=me@x;password=********;c=d"},
           {"jdbc:odbc:DSN=x; Pwd = {a }};b};UID=me", "jdbc:odbc:DSN=x; Pwd = {********};UID=me"},
           {"jdbc:db2://db:50000/shop:password=abc;", "jdbc:db2://db:50000/shop:password=********;"},
           {"jdbc:oracle:thin:me/abc@//db:1521/shop", "jdbc:oracle:thin:me/********@//db:1521/shop"},
           {"jdbc:oracle:thin:me/\"a @b\"@db", "jdbc:oracle:thin:me/\"********\"@db"},
           {"no 'jdbc:odbc:PWD=a b' here", "no 'jdbc:odbc:PWD=********' here"}}) {
    EXPECT_EQ(Redactor().message(text), shown);
    EXPECT_LT(find_possible_credential(text, 0), text.size()) << text;
  }
  EXPECT_EQ(Redactor().message("jdbc:oracle:thin:@//db:1521/shop"), "jdbc:oracle:thin:@//db:1521/shop");
}

TEST(Redaction, MasksACredentialWhereverItStandsInALongText) {
  for (const auto& [start, end] : {std::pair{"password=", ""}, {"<token>", "</token>"}, {"\"secret\": \"", "\""}}) {
    for (std::size_t before = 0; before < 140; ++before) {
      for (const std::size_t after : {0, 1, 20}) {
        const auto around = [&](std::string_view value) {
          return fmt::format("{:{}}{}{}{}{:{}}", "", before, start, value, end, "", after);
        };
        EXPECT_EQ(Redactor().message(around("abc")), around("********"));
      }
    }
  }
}

TEST(Redaction, FindsTheSameCredentialsByTheQuickSearchForUsualNames) {
  std::size_t found = 0;
  for (const char* lead : {"", " ", "?", "&x.", "jdbc:odbc:", "jdbc:odbc:a=b;", "http.param.", "http.query.param.",
                           "http.headers.X-", "http.cookie.a.", "X-Shop-", "user"}) {
    for (const char* name : {"password", "PWD", "pw", "Key", "sig", "token.1", "api_key ", "value", "code", "auth",
                             "Session-Id", "pageToken", "port", "action", "k", "p_w"}) {
      for (const bool is_query : {false, true}) {
        const std::string text = fmt::format("{}{}=abc1;port=80&secret=xyz", lead, name);
        const TextParts parts = find_usual_credentials(text, is_query);
        EXPECT_EQ(parts, find_credentials(text, is_credential_name, is_query)) << text;
        found += parts.size() - 1;
      }
    }
  }
  EXPECT_GT(found, 100U);
}

TEST(Redaction, PassesOverTimesAndPathsWithoutALook) {
  const std::string texts = "02/Jan/2027:00:00:01 +0000/static/app.js2027-01-02T10:20:30Z";
  EXPECT_EQ(find_possible_credential(texts, 0), texts.size());
  EXPECT_EQ(find_possible_credential(texts + "?a=b", 3), texts.size() + 2);
}

}  // namespace
}  // namespace sluice::testing
