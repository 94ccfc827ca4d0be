sluice_module(
  SUMMARY "Calls and serves HTTP, and provides the SSL context services.")
