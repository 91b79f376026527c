# The extension module. In a build folder it gets links to the package's sources beside it, so that
# PYTHONPATH=build/NAME/python imports pt2c. For a wheel, Wheel.cmake installs it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python module needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB module_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
# The domain keeps pt2c's exception translator away from other extensions.
nanobind_add_module(pt2c_python STABLE_ABI NB_DOMAIN pt2c NB_SUPPRESS_WARNINGS PROTECT_STACK ${module_sources})
target_include_directories(pt2c_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(pt2c_python PRIVATE pt2c::pt2c pt2c::fmt)
set_target_properties(pt2c_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY pt2c)
get_target_property(binding pt2c_python LINK_LIBRARIES)
list(FILTER binding INCLUDE REGEX "^nanobind-static")
target_compile_options(${binding} PRIVATE -w)
# nanobind counts on Python.h for this header, which the stable ABI leaves out.
target_compile_options(${binding} PUBLIC "SHELL:-include cstdio")
set_target_properties(${binding} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  include(Wheel.cmake)
else()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pt2c)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    pt2c/*.py pt2c/*.pyi pt2c/py.typed pt2c/_export pt2c/_pretrained pt2c/_verify pt2c/huggingface)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
  endforeach()
endif()
