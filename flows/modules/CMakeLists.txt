# Each folder here is a module, and its CMakeLists.txt calls sluice_module(), from cmake/module.cmake.

file(GLOB module_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file IN LISTS module_lists)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# sluice_modules defines Catalog::built_in(), and links the modules that are not loadable.
get_property(DECLARATIONS GLOBAL PROPERTY sluice_module_declarations)
get_property(ADDITIONS GLOBAL PROPERTY sluice_module_additions)
get_property(linked_modules GLOBAL PROPERTY sluice_linked_modules)
cmake_path(GET CMAKE_INSTALL_BINDIR FILENAME bin_folder)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(built_in.cpp.in built_in.cpp @ONLY)

add_library(sluice_modules STATIC ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
sluice_embed(sluice_modules)
sluice_share_precompiled_headers(sluice_modules)
target_link_libraries(sluice_modules PUBLIC sluice_flows PRIVATE ${linked_modules})
