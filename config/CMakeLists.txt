sluice_layer(config EMBEDDED COLD)
target_link_libraries(sluice_config PUBLIC sluice_modules PRIVATE Boost::json LibXml2::LibXml2)
