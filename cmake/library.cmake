# What other projects link against, under the same names whether Sluice is installed or a part of their build.

# Only Sluice's own names are exported, and not its instances of other libraries' templates.
string(JOIN " " exports "_ZN6sluice*;" "_ZNK6sluice*;" "_ZT[ISV]N6sluice*;" "_ZZN6sluice*;" "_ZZNK6sluice*;"
  "_ZGVN6sluice*;" "_ZGVZN6sluice*;" "_ZGVZNK6sluice*;"
  "_ZN[RO]6sluice*;" "_ZNK[RO]6sluice*;" "_ZT[hv]*_N6sluice*;" "_ZT[hv]*_NK6sluice*;" "_ZT[THW]N6sluice*;")
file(CONFIGURE OUTPUT exports.list CONTENT "{ ${exports} };\n")
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ${exports} local: *; };\n")

add_library(sluice_library SHARED)
add_library(Sluice::sluice ALIAS sluice_library)
get_property(linked_modules GLOBAL PROPERTY sluice_linked_modules)
foreach(part IN ITEMS sluice_flows sluice_modules ${linked_modules} sluice_config sluice_storage sluice_actors)
  target_sources(sluice_library PRIVATE $<TARGET_OBJECTS:${part}>)
  # For the libraries that the part needs.
  target_link_libraries(sluice_library PRIVATE $<BUILD_INTERFACE:${part}>)
endforeach()
target_link_libraries(sluice_library PUBLIC sluice_plugin)
target_link_options(sluice_library PRIVATE
  LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map LINKER:-Bsymbolic-functions)
set_target_properties(sluice_library PROPERTIES
  OUTPUT_NAME sluice EXPORT_NAME sluice LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})

# For sluice_add_module().
add_executable(sluice_write_manifest ${CMAKE_CURRENT_LIST_DIR}/write_manifest.cpp)
add_executable(Sluice::write_manifest ALIAS sluice_write_manifest)
target_link_libraries(sluice_write_manifest PRIVATE sluice_library)
file(RELATIVE_PATH lib_from_libexec ${CMAKE_INSTALL_FULL_LIBEXECDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sluice_write_manifest PROPERTIES
  OUTPUT_NAME sluice-write-manifest EXPORT_NAME write_manifest INSTALL_RPATH $ORIGIN/${lib_from_libexec})

if(PROJECT_IS_TOP_LEVEL)
  add_executable(sluice-write-reference EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/write_reference.cpp)
  target_link_libraries(sluice-write-reference PRIVATE sluice_library)
  add_custom_target(docs
    COMMAND ${CMAKE_COMMAND} -E env --unset=SLUICE_MODULE_PATH
      $<TARGET_FILE:sluice-write-reference> ${PROJECT_SOURCE_DIR}/docs/reference
    COMMENT "Writing docs/reference/processors.md and docs/reference/modules")
  get_property(loadable_modules GLOBAL PROPERTY sluice_loadable_modules)
  add_custom_target(sluice_loadable_modules DEPENDS ${loadable_modules})
  add_dependencies(docs sluice-write-reference sluice_loadable_modules)
endif()

# SluiceConfig.cmake.in has the installed one.
add_library(sluice_caf INTERFACE)
add_library(Sluice::caf ALIAS sluice_caf)
target_link_libraries(sluice_caf INTERFACE sluice_library CAF::core)
