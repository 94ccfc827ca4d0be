#pragma once

// The Redactor, which masks secrets in text that a processor logs or reports.

#include <sluice/flows/model/redactor.hpp>
