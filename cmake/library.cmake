# What other projects link against, under the same names whether Sluice is installed or a part of their build.

# Only Sluice's own names are exported, and not its instances of other libraries' templates.
string(JOIN " " exports "_ZN6sluice*;" "_ZNK6sluice*;" "_ZT[ISV]N6sluice*;" "_ZZN6sluice*;" "_ZZNK6sluice*;"
  "_ZGVN6sluice*;" "_ZGVZN6sluice*;" "_ZGVZNK6sluice*;")
file(CONFIGURE OUTPUT exports.list CONTENT "{ ${exports} };\n")
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ${exports} local: *; };\n")

# Sluice::plugin is the headers alone.
add_library(sluice_plugin INTERFACE)
add_library(Sluice::plugin ALIAS sluice_plugin)
set_target_properties(sluice_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_features(sluice_plugin INTERFACE cxx_std_20)
target_link_libraries(sluice_plugin INTERFACE fmt::fmt)
target_include_directories(sluice_plugin SYSTEM INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
foreach(layer IN ITEMS flows config actors)
  target_include_directories(sluice_plugin SYSTEM INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${layer}/include>)
endforeach()

add_library(sluice_library SHARED)
add_library(Sluice::sluice ALIAS sluice_library)
foreach(layer IN ITEMS flows config storage actors)
  target_sources(sluice_library PRIVATE $<TARGET_OBJECTS:sluice_${layer}>)
  # For the libraries that the layer needs.
  target_link_libraries(sluice_library PRIVATE $<BUILD_INTERFACE:sluice_${layer}>)
endforeach()
target_link_libraries(sluice_library PUBLIC sluice_plugin)
target_link_options(sluice_library PRIVATE
  LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map LINKER:-Bsymbolic-functions)
set_target_properties(sluice_library PROPERTIES
  OUTPUT_NAME sluice EXPORT_NAME sluice LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})

# SluiceConfig.cmake.in has the installed one.
add_library(sluice_caf INTERFACE)
add_library(Sluice::caf ALIAS sluice_caf)
target_link_libraries(sluice_caf INTERFACE sluice_library CAF::core)
