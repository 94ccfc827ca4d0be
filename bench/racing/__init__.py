"""The race against Apache NiFi. docs/reference/nifi-race.md describes it."""
