cmake_minimum_required(VERSION 3.25)
project(pt2c VERSION 0.1.0 LANGUAGES C CXX)

option(PT2C_BUILD_TESTS "Build the tests that ctest runs" ${PROJECT_IS_TOP_LEVEL})
option(PT2C_BUILD_FUZZERS "Build the fuzzers too, which takes the flags of the sanitize preset" OFF)
option(PT2C_USE_MIMALLOC "Give the program an allocator that saves it a quarter of its time" ON)
option(PT2C_PRECOMPILE_HEADERS "Halve the time of a build that ccache does not serve" OFF)
option(PT2C_BUILD_PYTHON "Build the Python package into python/ of the build folder" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The library is also linked into the Python module. Hidden symbols keep its calls direct.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Contraction would let folded constants, and so the output's bytes, differ between processors.
add_compile_options(-Wall -Wextra -Wconversion -Wno-sign-conversion -ffp-contract=off)
if(WIN32)
  add_compile_definitions(_USE_MATH_DEFINES)
  # What Linux and macOS give a main thread, and what the limits on nesting are set for.
  add_link_options(-Wl,--stack,8388608)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|python)/[^/]*$")
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
file(GLOB data_files CONFIGURE_DEPENDS data/* src/report/page/*)
pt2c_embed(embedded_source ${data_files})

add_library(pt2c_library STATIC ${library_sources} ${embedded_source})
add_library(pt2c::pt2c ALIAS pt2c_library)
set_target_properties(pt2c_library PROPERTIES OUTPUT_NAME pt2c)
target_compile_features(pt2c_library PUBLIC cxx_std_20)
target_include_directories(pt2c_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
set(library_dependencies simdjson fmt deflate zlib protozero flatbuffers eigen stb lzma_sdk)
list(TRANSFORM library_dependencies PREPEND pt2c_ OUTPUT_VARIABLE dependency_targets)
target_link_libraries(pt2c_library PRIVATE ${dependency_targets} Threads::Threads)
# No system has this as a library, so libpt2c.a holds it.
target_sources(pt2c_library PRIVATE $<TARGET_OBJECTS:pt2c_lzma_sdk>)
set_source_files_properties(src/base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS PT2C_VERSION="${PROJECT_VERSION}")

# Eigen is slow without the optimiser, and has no use for the sanitizers.
set_source_files_properties(src/kernels/arithmetic_baseline.cpp src/kernels/arithmetic_avx2.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-g0;-DNDEBUG;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE src/kernels/arithmetic_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
endif()

if(FIRST_GLIBC)
  set_source_files_properties(src/base/platform/glibc_strings.cpp PROPERTIES
    COMPILE_DEFINITIONS PT2C_GLIBC_VERSION="GLIBC_${FIRST_GLIBC}" SKIP_PRECOMPILE_HEADERS ON)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 takes the move of a std::variant or std::optional for a read of what it does not hold.
  set_source_files_properties(src/formats/onnx/overload_builder.cpp src/formats/executorch/pte/assembler.cpp
    PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
endif()

add_library(pt2c_cli STATIC ${cli_sources})
target_include_directories(pt2c_cli PUBLIC src)
target_link_libraries(pt2c_cli PUBLIC pt2c::pt2c pt2c::fmt PRIVATE pt2c::cli11)

if(PT2C_PRECOMPILE_HEADERS)
  set(common_headers <algorithm> <array> <atomic> <cmath> <deque> <functional> <map> <memory>
    <numeric> <optional> <set> <span> <stdexcept> <string> <unordered_map> <unordered_set> <variant>
    <vector> <fmt/core.h>)
  target_precompile_headers(pt2c_library PRIVATE ${common_headers})
  target_precompile_headers(pt2c_cli PRIVATE ${common_headers})
endif()

add_executable(pt2c src/cli/main.cpp)
target_link_libraries(pt2c PRIVATE pt2c_cli)
# Only the program's allocator is replaced: that of the library is its caller's choice.
if(PT2C_USE_MIMALLOC)
  target_link_libraries(pt2c PRIVATE pt2c::mimalloc $<$<BOOL:${WIN32}>:bcrypt>)
  target_compile_definitions(pt2c PRIVATE PT2C_USE_MIMALLOC)
endif()
if(PT2C_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/Install.cmake)
endif()

if(PT2C_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
