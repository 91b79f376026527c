# The sanitize preset is unoptimised, so much of its time would go to parsing these.
set(common_headers <algorithm> <array> <atomic> <cmath> <deque> <functional> <map> <memory>
  <numeric> <optional> <set> <span> <stdexcept> <string> <unordered_map> <unordered_set> <variant>
  <vector> <fmt/core.h>)
target_precompile_headers(pt2c_library PRIVATE ${common_headers})
target_precompile_headers(pt2c_cli PRIVATE ${common_headers})
target_precompile_headers(unit_tests PRIVATE ${common_headers} <gtest/gtest.h>)

add_library(fuzzer OBJECT fuzzer.cpp)
add_library(text_mutator OBJECT text_mutator.cpp)
target_link_libraries(fuzzer PUBLIC pt2c::pt2c)
target_include_directories(fuzzer PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(text_mutator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(text_mutator PRIVATE -O1 -fno-sanitize=all)

add_custom_target(fuzzers)
foreach(name zip pickle json size_expression ir_text convert)
  add_executable(fuzz_${name} ${name}.cpp)
  add_dependencies(fuzzers fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  if(NOT name MATCHES "zip|pickle")
    target_link_libraries(fuzz_${name} PRIVATE text_mutator)
  endif()
endforeach()
