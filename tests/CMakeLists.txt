pt2c_dependency(gtest PACKAGE GTest TARGET GTest::gtest_main
  ARCHIVE g/googletest/googletest_1.16.0.orig.tar.gz
  SHA256 2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
  INCLUDE googletest/include PRIVATE_INCLUDE googletest
  SOURCES googletest/src/gtest-all.cc googletest/src/gtest_main.cc)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE pt2c_cli pt2c::gtest pt2c::zlib)
if(PT2C_PRECOMPILE_HEADERS)
  target_precompile_headers(unit_tests PRIVATE ${common_headers} <gtest/gtest.h>)
endif()
add_test(NAME unit COMMAND unit_tests --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(file_test file_test.cpp)
target_link_libraries(file_test PRIVATE pt2c_cli)
file(GLOB_RECURSE file_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ir/*.ir)
# They run in the build's folder, where they may write.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ir ${CMAKE_CURRENT_BINARY_DIR}/ir SYMBOLIC)
foreach(path IN LISTS file_tests)
  add_test(NAME ${path} COMMAND file_test ${path})
endforeach()

add_executable(unfired_rules unfired_rules.cpp)
target_link_libraries(unfired_rules PRIVATE pt2c_cli)

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/src
  -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME instructions COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    -DLIBRARY=$<TARGET_FILE:pt2c_library> -P ${CMAKE_CURRENT_SOURCE_DIR}/instructions.cmake)
endif()

if(PT2C_BUILD_FUZZERS)
  add_subdirectory(fuzz)
endif()
