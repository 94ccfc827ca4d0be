# Builds the page in a copy of this folder, so that npm leaves nothing among the sources. Sets PAGE_FILES.

find_program(NPM npm REQUIRED)
set(from ${CMAKE_CURRENT_LIST_DIR})
set(PAGE_DIRECTORY ${PROJECT_BINARY_DIR}/page)
file(MAKE_DIRECTORY ${PAGE_DIRECTORY})

set(manifest ${from}/package.json ${from}/package-lock.json)
set(installed ${PAGE_DIRECTORY}/node_modules/.package-lock.json)
add_custom_command(OUTPUT ${installed}
  COMMAND ${CMAKE_COMMAND} -E copy ${manifest} .
  COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund --loglevel error
  DEPENDS ${manifest}
  WORKING_DIRECTORY ${PAGE_DIRECTORY}
  COMMENT "Installing the page's packages"
  VERBATIM)

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${from}/src/*)
set(built ${PAGE_DIRECTORY}/dist/app.js ${PAGE_DIRECTORY}/dist/app.css)
add_custom_command(OUTPUT ${built}
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${from}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${from}/tsconfig.json .
  COMMAND ${NPM} run --silent build
  DEPENDS ${installed} ${page_sources} ${from}/tsconfig.json
  WORKING_DIRECTORY ${PAGE_DIRECTORY}
  COMMENT "Building the page"
  VERBATIM)
set(PAGE_FILES ${built} ${from}/index.html ${from}/icon.svg)
add_custom_target(page DEPENDS ${built})
