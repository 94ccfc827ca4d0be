# The Python worker needs no build. Its files are copied to where the module looks for them.
set(output ${SLUICE_WORKER_BUILD_DIR}/python)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
add_custom_command(OUTPUT ${output}/worker.py DEPENDS ${sources} VERBATIM COMMENT "Copying the Python worker"
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${output}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR} ${output}
  COMMAND ${CMAKE_COMMAND} -E rm ${output}/CMakeLists.txt)

add_custom_target(sluice_python_worker ALL DEPENDS ${output}/worker.py)
if(TARGET sluice_script_module)
  add_dependencies(sluice_script_module sluice_python_worker)
endif()

if(SLUICE_INSTALL_MODULES)
  install(DIRECTORY ${output} DESTINATION ${SLUICE_WORKER_INSTALL_DIR} PATTERN __pycache__ EXCLUDE)
endif()
