#include <random>

#include <fmt/chrono.h>
#include <gmock/gmock.h>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/time/cron.hpp>

namespace sluice {
namespace {

using namespace std::chrono;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// In UTC, without the year.
std::vector<std::string> turns(std::string_view text, TimePoint time, std::size_t count,
                               std::string_view zone = "UTC") {
  const time::Cron cron(text, zone);
  std::vector<std::string> found;
  for (auto next = cron.next_after(time); next && found.size() < count; next = cron.next_after(*next)) {
    found.push_back(fmt::format("{:%m-%d %H:%M}", fmt::gmtime(system_clock::to_time_t(*next))));
  }
  return found;
}

constexpr sys_days new_year = 2026y / 1 / 1;

TEST(Cron, ReadsQuartzsForms) {
  EXPECT_THAT(turns("0 30 6 ? * mon-fri", new_year, 3), ElementsAre("01-01 06:30", "01-02 06:30", "01-05 06:30"));
  EXPECT_THAT(turns("0 5/25 23-0 * * ?", new_year, 4),
              ElementsAre("01-01 00:05", "01-01 00:30", "01-01 00:55", "01-01 23:05"));
  EXPECT_THAT(turns("0 0 0 ? * 1", new_year, 1), ElementsAre("01-04 00:00"));
  EXPECT_THAT(turns("0 0 0 L-1 * ?", new_year, 2), ElementsAre("01-30 00:00", "02-27 00:00"));
  EXPECT_THAT(turns("0 0 0 LW JAN,MAY ?", new_year, 2), ElementsAre("01-30 00:00", "05-29 00:00"));
  EXPECT_THAT(turns("0 0 0 1W 2,8 ?", new_year, 2), ElementsAre("02-02 00:00", "08-03 00:00"));
  EXPECT_THAT(turns("0 0 0 ? * 6L", new_year, 2), ElementsAre("01-30 00:00", "02-27 00:00"));
  EXPECT_THAT(turns("0 0 0 ? * FRI#5", new_year, 2), ElementsAre("01-30 00:00", "05-29 00:00"));
  EXPECT_THAT(turns("0 0 0 29 2 ? 2027-2030", new_year, 5), ElementsAre("02-29 00:00"));
  EXPECT_THAT(turns("* * * * * ? 2020", new_year, 1), IsEmpty());
}

TEST(Cron, TakesTheDaysThatMatchBothFields) {
  EXPECT_THAT(turns("0 0 9 13 * FRI", new_year, 3), ElementsAre("02-13 09:00", "03-13 09:00", "11-13 09:00"));
  EXPECT_THAT(turns("0 0 9 1-7 * MON", new_year, 2), ElementsAre("01-05 09:00", "02-02 09:00"));
  EXPECT_THAT(turns("0 0 9 L * MON-FRI", new_year, 3), ElementsAre("03-31 09:00", "04-30 09:00", "06-30 09:00"));
  EXPECT_THAT(turns("0 0 9 15W * MON", new_year, 3), ElementsAre("02-16 09:00", "03-16 09:00", "06-15 09:00"));
}

TEST(Cron, TakesListsOfLastAndNumberedDays) {
  EXPECT_THAT(turns("0 0 9 1,L * ?", new_year, 3), ElementsAre("01-01 09:00", "01-31 09:00", "02-01 09:00"));
  EXPECT_THAT(turns("0 0 9 ? * MON#1,FRI#3", new_year, 3), ElementsAre("01-05 09:00", "01-16 09:00", "02-02 09:00"));
  EXPECT_THAT(turns("0 0 9 ? * MONL,FRIL", new_year, 3), ElementsAre("01-26 09:00", "01-30 09:00", "02-23 09:00"));
}

TEST(Cron, NeitherLosesNorRepeatsANamedHourWhenTheClocksChange) {
  const auto paris = [](std::string_view text, TimePoint time) { return turns(text, time, 3, "Europe/Paris"); };
  const TimePoint spring = sys_days(2026y / 3 / 29) + 1h;
  const TimePoint autumn = sys_days(2026y / 10 / 25) + 1h;
  EXPECT_THAT(paris("0 30 2 * * ?", spring - 25h), ElementsAre("03-28 01:30", "03-29 01:00", "03-30 00:30"));
  EXPECT_THAT(paris("0 30 2 * * ?", spring - 1ms), ElementsAre("03-29 01:00", "03-30 00:30", "03-31 00:30"));
  EXPECT_THAT(paris("0 30 2 * * ?", autumn - 1h), ElementsAre("10-25 00:30", "10-26 01:30", "10-27 01:30"));
  EXPECT_THAT(paris("0 30 2 * * ?", autumn + 10min), ElementsAre("10-26 01:30", "10-27 01:30", "10-28 01:30"));
  EXPECT_THAT(paris("0 30 * * * ?", spring - 1h), ElementsAre("03-29 00:30", "03-29 01:30", "03-29 02:30"));
  EXPECT_THAT(paris("0 30 * * * ?", autumn - 1h), ElementsAre("10-25 00:30", "10-25 01:30", "10-25 02:30"));
}

TEST(Cron, HasOneDailyTurnForEachDayInEveryZone) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const char* zone : {"America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"}) {
    for (const int hour : {0, 1, 2, 23}) {
      const time::Cron cron(fmt::format("0 {} {} * * ? 2026", random() % 60, hour), zone);
      int count = 0;
      for (auto turn = cron.next_after(new_year - days(2)); turn; turn = cron.next_after(*turn)) ++count;
      EXPECT_EQ(count, 365) << zone << " " << hour;
    }
  }
}

TEST(Cron, RefusesWhatIsNoSchedule) {
  for (const auto& [text, message] : std::map<std::string, std::string>{{"*/5 * * * *", "6 or 7 fields"},
                                                                        {"0 60 * * * ?", "minute must be from 0 to 59"},
                                                                        {"0/0 * * * * ?", "step must be"},
                                                                        {"0 0 0 1 * MON#2", "no date"},
                                                                        {"0 0 0 30 2 ?", "no date"},
                                                                        {"0 1, 0 * * ?", "minute must be"}}) {
    EXPECT_THAT([text = text] { time::Cron{text}; }, ThrowsMessage<Error>(HasSubstr(message)));
  }
  EXPECT_THAT([] { time::Cron("* * * * * ?", "Paris"); }, ThrowsMessage<Error>(HasSubstr("no time zone")));
}

TEST(Cron, TakesThePlaceOfEveryInAFlow) {
  const auto flow = [](std::string_view more) {
    return parse_flow(fmt::format(R"({{"processors": {{"p": {{"type": "GenerateFlowFile", "terminate": "success",
      "cron": "0 0 9 * * ?", {}}}}}}})",
                                  more));
  };
  const Node node = flow(R"("time_zone": "Asia/Kolkata")").nodes.at(0);
  EXPECT_FALSE(node.every);
  EXPECT_EQ(node.next_turn(new_year), new_year + 3h + 30min);
  EXPECT_THAT([&] { flow(R"("every": "1 sec")"); }, ThrowsMessage<Error>(HasSubstr("keep one")));
}

}  // namespace
}  // namespace sluice
