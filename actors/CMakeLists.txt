sluice_layer(actors EMBEDDED)
target_link_libraries(sluice_actors PUBLIC sluice_storage sluice_modules PRIVATE CAF::core spdlog::spdlog Threads::Threads)
target_link_libraries(sluice_actors PRIVATE CAF::io Boost::headers OpenSSL::SSL PkgConfig::ZSTD ${ZOOKEEPER_LIBRARY})
