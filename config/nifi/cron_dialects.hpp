#pragma once

// NiFi 1 reads a cron schedule with Quartz, and NiFi 2 with Spring. These functions return the text that runs at the
// same times in a flow file. They leave what they do not understand as it is, for the flow's reader to refuse.

#include <string>

namespace sluice::nifi {

std::string from_quartz_cron(const std::string& cron);
std::string from_spring_cron(const std::string& cron);

}  // namespace sluice::nifi
