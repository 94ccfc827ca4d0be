#pragma once

// NiFi 1 reads a cron schedule with Quartz, and NiFi 2 with Spring. These give the text that has the same turns in a
// flow file. What they do not understand stays, for the flow's reader to refuse.

#include <string>

namespace sluice::nifi {

std::string from_quartz_cron(const std::string& cron);
std::string from_spring_cron(const std::string& cron);

}  // namespace sluice::nifi
