"""A real cluster on this machine's loopback, for the example, the tests and the benchmark."""
