"""The race against Apache NiFi. docs/nifi-race.md describes it."""
