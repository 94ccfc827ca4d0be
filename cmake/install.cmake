include(CMakePackageConfigHelpers)
set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/sluice)

# Installs a header and all of Sluice's that it includes, so that no list of them can fall behind.
function(sluice_install_header name)
  get_property(installed GLOBAL PROPERTY sluice_headers)
  if(name IN_LIST installed)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY sluice_headers ${name})
  foreach(root IN ITEMS ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include/sluice
                        ${PROJECT_BINARY_DIR}/flows/include/sluice)
    if(EXISTS ${root}/${name})
      set(file ${root}/${name})
      break()
    endif()
  endforeach()
  cmake_path(GET name PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sluice/${folder})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} includes REGEX "^#include <sluice/")
  list(TRANSFORM includes REPLACE "^#include <sluice/(.*)>.*" "\\1")
  foreach(included IN LISTS includes)
    sluice_install_header(${included})
  endforeach()
endfunction()

file(GLOB_RECURSE sdk_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} flows/sdk/*.hpp)
foreach(header IN ITEMS sluice.hpp processor.hpp actors/to_actor.hpp ${sdk_headers})
  sluice_install_header(${header})
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Sluice)
install(TARGETS sluice_library sluice_plugin EXPORT SluiceTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS sluice_write_manifest EXPORT SluiceTargets DESTINATION ${CMAKE_INSTALL_LIBEXECDIR})
install(EXPORT SluiceTargets NAMESPACE Sluice:: DESTINATION ${package_dir})
configure_package_config_file(cmake/SluiceConfig.cmake.in SluiceConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(SluiceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SluiceConfig.cmake ${PROJECT_BINARY_DIR}/SluiceConfigVersion.cmake
  cmake/SluiceAddModule.cmake DESTINATION ${package_dir})

install(FILES README.md CHANGELOG.md DESTINATION ${doc_dir})
install(DIRECTORY docs examples DESTINATION ${doc_dir} USE_SOURCE_PERMISSIONS
  PATTERN build EXCLUDE PATTERN sluice-data EXCLUDE)

if(NOT SLUICE_PROGRAM)
  return()
endif()

install(TARGETS sluice)
install(FILES ${PROJECT_BINARY_DIR}/tools/sluice.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/tools/sluice.bash
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions RENAME sluice)
# Debian's zsh looks in site-functions under /usr/local, and in vendor-completions under /usr.
foreach(folder IN ITEMS site-functions vendor-completions)
  install(FILES ${PROJECT_BINARY_DIR}/tools/sluice.zsh
    DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/zsh/${folder} RENAME _sluice)
endforeach()

install(FILES examples/operating/sluice.service DESTINATION lib/systemd/system)
install(FILES examples/operating/sluice.sysusers DESTINATION lib/sysusers.d RENAME sluice.conf)
