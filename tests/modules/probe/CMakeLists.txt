sluice_module(LOADABLE SUMMARY "Says when it is loaded." LIBRARIES fmt::fmt NEEDS libfmt-dev TYPES Greet Greeting)
