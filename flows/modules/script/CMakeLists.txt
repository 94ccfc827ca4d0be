sluice_module(LOADABLE
  SUMMARY "Runs users' own code in worker processes: scripts, Python processors, and NiFi's processors from their NARs.")

# The workers go beside the module, in the build and when it is installed.
set(SLUICE_WORKER_BUILD_DIR ${SLUICE_MODULE_BUILD_DIR}/script)
set(SLUICE_WORKER_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/sluice-modules/script)
file(GLOB worker_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file IN LISTS worker_lists)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/loadable.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
