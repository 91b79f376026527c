# What a wheel holds beside the package's sources: the module, the program, the shared libraries
# that they need beyond the compiler's own, and the licences of all that is in them.
#
# The command is the native program itself, which spares it Python's start-up. It has its own copy
# of the libraries, since the way from bin/ to site-packages/ differs between installers.

set_target_properties(pt2c_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(pt2c PROPERTIES INSTALL_RPATH $ORIGIN/../lib/pt2c)
install(TARGETS pt2c_python DESTINATION pt2c)
install(TARGETS pt2c DESTINATION ${SKBUILD_SCRIPTS_DIR})

install(CODE "
  set(program \"$<TARGET_FILE:pt2c>\")
  set(folders \"\${CMAKE_INSTALL_PREFIX}/pt2c/lib\" \"${SKBUILD_DATA_DIR}/lib/pt2c\")")
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_INCLUDE_REGEXES "^lib(simdjson|fmt|deflate|mimalloc)\\." PRE_EXCLUDE_REGEXES ".*")
  foreach(library IN LISTS libraries)
    # A wheel holds no links, so the file itself takes the name that the loader asks for.
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} contents)
    foreach(folder IN LISTS folders)
      file(INSTALL ${contents} DESTINATION ${folder} RENAME ${name})
    endforeach()
  endforeach()
]])

# Installs the first of the files that exists as the licence of `name`.
function(pt2c_install_licence name)
  file(GLOB found ${ARGN})
  if(NOT found)
    message(WARNING "The licence of ${name} was not found: add it before you pass this wheel on.")
    return()
  endif()
  list(GET found 0 licence)
  file(REAL_PATH ${licence} licence)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled RENAME ${name}.txt)
endfunction()

foreach(name IN ITEMS simdjson fmt deflate mimalloc cli11 protozero flatbuffers)
  pt2c_install_licence(${name} /usr/share/doc/lib${name}-dev/copyright
    /usr/share/licenses/${name}/* /usr/share/licenses/lib${name}/*)
endforeach()
pt2c_install_licence(nanobind ${NB_DIR}/LICENSE ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
# nanobind's hash table states its licence at the top of each header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h robin_map)
string(FIND "${robin_map}" "*/" notice_end)
string(SUBSTRING "${robin_map}" 0 ${notice_end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}*/\n")
pt2c_install_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
