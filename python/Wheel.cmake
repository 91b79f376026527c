# What a wheel holds beside the package's sources: the module, the program, and the licences of all
# that is in them. The command is the native program itself, which spares it Python's start-up.

if(CMAKE_CROSSCOMPILING AND NOT SKBUILD_SABI_VERSION AND NOT WIN32)
  # The usual suffix names the processor of the Python that runs the build.
  set_target_properties(pt2c_python PROPERTIES SUFFIX .so)
endif()
install(TARGETS pt2c_python DESTINATION pt2c)
install(TARGETS pt2c DESTINATION ${SKBUILD_SCRIPTS_DIR})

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

foreach(name IN LISTS library_dependencies ITEMS cli11 mimalloc)
  get_property(licence GLOBAL PROPERTY pt2c_licence_of_${name})
  if(licence)
    pt2c_install_licence(${name} ${licence})
  endif()
endforeach()
pt2c_install_licence(nanobind ${NB_DIR}/LICENSE ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
# nanobind's hash table states its licence at the top of each header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h robin_map)
string(FIND "${robin_map}" "*/" notice_end)
string(SUBSTRING "${robin_map}" 0 ${notice_end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}*/\n")
pt2c_install_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
