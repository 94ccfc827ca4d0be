#include <iostream>

#include <sluice/sluice.hpp>

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw sluice::Error("usage: run_once FLOW");
    sluice::Engine engine(sluice::load_flow(argv[1]), {.sources = sluice::Sources::single_pass});
    engine.drain();
    return engine.statistics().remaining == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
