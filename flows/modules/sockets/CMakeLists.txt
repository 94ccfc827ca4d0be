sluice_module(LOADABLE
  SUMMARY "Listens and sends on TCP and UDP, and reads and writes syslog."
  LIBRARIES OpenSSL::SSL)
