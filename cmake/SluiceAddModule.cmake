# Builds a loadable module: NAME.so, and beside it the manifest NAME.module.json. find_package(Sluice) provides this.
#
#   sluice_add_module(NAME SOURCES file...
#                     [SUMMARY "One sentence."]
#                     [LIBRARIES target... [NEEDS "package" TYPES Type...]]
#                     [TARGET name] [DIRECTORY folder])
#
# One of the sources has SLUICE_PLUGIN. TARGET is NAME by default, and DIRECTORY, where the two files go, is the current
# binary directory. `cmake --install` puts them into lib/sluice-modules under the prefix, unless SLUICE_INSTALL_MODULES
# is set to OFF.
#
# With NEEDS, the module is optional. If one of LIBRARIES was not found, no target is made, and the manifest only says
# that a flow with one of TYPES requires NEEDS to be installed. When the module is built, TYPES is checked.
function(sluice_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SUMMARY;NEEDS;TARGET;DIRECTORY" "SOURCES;LIBRARIES;TYPES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES OR (arg_NEEDS AND NOT arg_TYPES))
    message(FATAL_ERROR "sluice_add_module(${name}) takes SOURCES, and with NEEDS also TYPES: see "
                        ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  endif()
  if(NOT arg_TARGET)
    set(arg_TARGET ${name})
  endif()
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  cmake_path(ABSOLUTE_PATH arg_DIRECTORY BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(manifest ${arg_DIRECTORY}/${name}.module.json)

  set(missing "")
  foreach(library IN LISTS arg_LIBRARIES)
    if(library MATCHES "-NOTFOUND$" OR (library MATCHES "::" AND NOT TARGET ${library}))
      list(APPEND missing ${library})
    endif()
  endforeach()

  get_target_property(version Sluice::plugin SLUICE_VERSION)
  if(missing AND arg_NEEDS)
    message(STATUS "The module ${name} is left out: it needs ${arg_NEEDS}")
    foreach(text IN ITEMS arg_SUMMARY arg_NEEDS)
      string(REGEX REPLACE "[\\\"]" "\\\\\\0" ${text} "${${text}}")
    endforeach()
    list(JOIN arg_TYPES "\", \"" types)
    file(REMOVE ${arg_DIRECTORY}/${name}.so)
    file(WRITE ${manifest} "{\"sluice\": \"${version}\", \"summary\": \"${arg_SUMMARY}\", "
                           "\"needs\": \"${arg_NEEDS}\", \"types\": [\"${types}\"]}\n")
  else()
    add_library(${arg_TARGET} MODULE ${arg_SOURCES})
    target_link_libraries(${arg_TARGET} PRIVATE Sluice::plugin ${arg_LIBRARIES})
    # The generator expression keeps a multi-configuration generator from adding a folder.
    set_target_properties(${arg_TARGET} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY $<1:${arg_DIRECTORY}>)
    add_custom_command(TARGET ${arg_TARGET} POST_BUILD BYPRODUCTS ${manifest} VERBATIM
      COMMAND $<TARGET_FILE:Sluice::write_manifest>
        $<TARGET_FILE:${arg_TARGET}> ${manifest} "summary=${arg_SUMMARY}" "needs=${arg_NEEDS}" ${arg_TYPES})
  endif()

  if(NOT DEFINED SLUICE_INSTALL_MODULES OR SLUICE_INSTALL_MODULES)
    get_target_property(destination Sluice::plugin SLUICE_MODULE_INSTALL_DIR)
    install(FILES ${manifest} DESTINATION ${destination})
    if(TARGET ${arg_TARGET})
      install(TARGETS ${arg_TARGET} DESTINATION ${destination})
    endif()
  endif()
endfunction()
