# What modules and plugins are built with, inside this tree and outside it.
include(${CMAKE_CURRENT_LIST_DIR}/SluiceAddModule.cmake)
set(SLUICE_MODULE_BUILD_DIR ${PROJECT_BINARY_DIR}/sluice-modules)
set(SLUICE_INSTALL_MODULES ${SLUICE_INSTALL})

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
set_target_properties(sluice_plugin PROPERTIES
  SLUICE_VERSION ${PROJECT_VERSION} SLUICE_MODULE_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/sluice-modules
  EXPORT_PROPERTIES "SLUICE_VERSION;SLUICE_MODULE_INSTALL_DIR")

# Makes the current folder a module of Sluice's own tree, from every source file in it but those in the subfolder
# that EXCEPT names.
#
#   sluice_module(SUMMARY "One sentence." [LIBRARIES target...])
#   sluice_module(SUMMARY "One sentence." LOADABLE [LIBRARIES target... NEEDS "package" TYPES Type...])
#
# The folder's name is the module's, and its target is sluice_<name>_module. Its types are the functions
# `Spec <anything>_spec()` that its sources define, in the namespace sluice::<name>_module.
#
# By default the module is linked into the command and libsluice.so. With LOADABLE it is a shared object in
# sluice-modules/, which SluiceAddModule.cmake builds; that file explains NEEDS and TYPES.
function(sluice_module)
  cmake_parse_arguments(PARSE_ARGV 0 module LOADABLE "SUMMARY;NEEDS;EXCEPT" "LIBRARIES;TYPES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set(target sluice_${name}_module)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(module_EXCEPT)
    file(GLOB_RECURSE others ${module_EXCEPT}/*.cpp)
    list(REMOVE_ITEM sources ${others})
  endif()
  sluice_find_specs(functions ${sources})
  foreach(function IN LISTS functions)
    string(APPEND declarations "namespace sluice::${name}_module { Spec ${function}(); }\n")
  endforeach()
  list(TRANSFORM functions PREPEND sluice::${name}_module::)

  if(module_LOADABLE)
    foreach(function IN LISTS functions)
      string(APPEND additions "  catalog.add(${function}());\n")
    endforeach()
    configure_file(${PROJECT_SOURCE_DIR}/flows/modules/loadable.cpp.in loadable.cpp @ONLY)
    sluice_add_module(${name} TARGET ${target} DIRECTORY ${SLUICE_MODULE_BUILD_DIR}
      SOURCES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/loadable.cpp
      SUMMARY "${module_SUMMARY}" LIBRARIES ${module_LIBRARIES} NEEDS "${module_NEEDS}" TYPES ${module_TYPES})
    if(NOT TARGET ${target})
      return()
    endif()
    sluice_embed(${target})
    set_property(GLOBAL APPEND PROPERTY sluice_loadable_modules ${target})
  else()
    add_library(${target} STATIC ${sources})
    sluice_embed(${target})
    target_link_libraries(${target} PRIVATE sluice_flows ${module_LIBRARIES})
    target_compile_options(${target} PRIVATE -ffunction-sections)  # for start_up.ld
    list(JOIN functions ", " functions)
    set_property(GLOBAL APPEND PROPERTY sluice_linked_modules ${target})
    set_property(GLOBAL APPEND_STRING PROPERTY sluice_module_declarations "${declarations}")
    set_property(GLOBAL APPEND_STRING PROPERTY sluice_module_additions
      "  catalog.add_module(\"${name}\", R\"(${module_SUMMARY})\", {${functions}});\n")
  endif()
  sluice_share_precompiled_headers(${target})
endfunction()

# Sets `result` to the names of the spec functions that the files define.
function(sluice_find_specs result)
  set(definition "^Spec ([a-z0-9_]+_spec)\\(\\) {")
  set(functions "")
  foreach(file IN LISTS ARGN)
    file(STRINGS ${file} lines REGEX ${definition})
    string(REGEX MATCHALL "Spec [a-z0-9_]+_spec\\(\\) {" found "${lines}")
    list(TRANSFORM found REPLACE ${definition} "\\1")
    list(APPEND functions ${found})
    cmake_path(REPLACE_EXTENSION file .hpp OUTPUT_VARIABLE header)
    if(NOT found AND NOT EXISTS ${header})
      # It may be a type whose spec is not written yet.
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    endif()
  endforeach()
  set(${result} ${functions} PARENT_SCOPE)
endfunction()
