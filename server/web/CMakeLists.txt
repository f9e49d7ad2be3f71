# The dashboard, bundled into one archive that the gateway links. Each build folder works on a copy
# of the sources with packages of its own, so that builds neither meet nor write in the checkout.
find_program(NODE NAMES node nodejs REQUIRED)
find_program(NPM npm REQUIRED)

set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(tools ${CMAKE_CURRENT_SOURCE_DIR}/build.js ${CMAKE_CURRENT_SOURCE_DIR}/tsconfig.json)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/dashboard.archive)
add_custom_command(OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${tools} .
  COMMAND ${NODE} build.js ${archive}
  DEPENDS packages.stamp ${sources} ${tools}
  COMMENT "Bundling the dashboard")

enable_language(ASM)
configure_file(archive.S.in archive.S @ONLY)
add_library(gpurun_dashboard STATIC ${CMAKE_CURRENT_BINARY_DIR}/archive.S)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/archive.S PROPERTIES OBJECT_DEPENDS ${archive})

foreach(package @xterm/addon-fit @xterm/addon-search @xterm/xterm preact uplot)
  cmake_path(GET package FILENAME name)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/node_modules/${package}/LICENSE
    DESTINATION share/doc/gpurun/licences RENAME ${name})
endforeach()
