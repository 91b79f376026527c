# Gives a target pt2c::NAME for each library: the system's if there is one, and else a pinned version
# that is downloaded and built along with pt2c.

include(FetchContent)

option(PT2C_SYSTEM_LIBRARIES "Use the system's libraries where they are installed" ON)
set(PT2C_SOURCE_MIRRORS "https://deb.debian.org/debian;https://archive.debian.org/debian"
  CACHE STRING "Debian mirrors, whose source archives are the pinned versions")

# PACKAGE and TARGET name the system's CMake package and its target, or else HEADER, perhaps in FOLDER,
# and perhaps LIBRARY its files. The rest describes the source archive.
function(pt2c_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;TARGET;HEADER;FOLDER;LIBRARY;ARCHIVE;SHA256;LICENCE"
    "INCLUDE;PRIVATE_INCLUDE;SOURCES;DEFINE")
  if(PT2C_SYSTEM_LIBRARIES AND arg_PACKAGE)
    find_package(${arg_PACKAGE} QUIET GLOBAL)
    set(link ${arg_TARGET})
    set(is_installed ${${arg_PACKAGE}_FOUND})
  elseif(PT2C_SYSTEM_LIBRARIES AND arg_HEADER)
    find_path(${name}_INCLUDE_DIR ${arg_HEADER} PATH_SUFFIXES ${arg_FOLDER})
    set(include ${${name}_INCLUDE_DIR})
    set(is_installed ${include})
    if(arg_LIBRARY AND is_installed)
      find_library(${name}_LIBRARY ${arg_LIBRARY})
      set(link ${${name}_LIBRARY})
      set(is_installed ${link})
    endif()
  endif()

  if(is_installed)
    add_library(pt2c_${name} INTERFACE)
    target_link_libraries(pt2c_${name} INTERFACE ${link})
    set_property(GLOBAL PROPERTY pt2c_package_of_${name} ${arg_PACKAGE})
  else()
    message(STATUS "Building the pinned ${name} along with pt2c")
    list(TRANSFORM PT2C_SOURCE_MIRRORS APPEND /pool/main/${arg_ARCHIVE} OUTPUT_VARIABLE urls)
    # With no such folder, the library's own build is left out.
    FetchContent_Declare(${name} URL ${urls} URL_HASH SHA256=${arg_SHA256} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${name})
    set(root ${${name}_SOURCE_DIR})
    list(TRANSFORM arg_INCLUDE PREPEND ${root}/ OUTPUT_VARIABLE include)
    if(arg_SOURCES)
      list(TRANSFORM arg_SOURCES PREPEND ${root}/)
      list(TRANSFORM arg_PRIVATE_INCLUDE PREPEND ${root}/)
      file(GLOB sources ${arg_SOURCES})
      add_library(pt2c_${name} STATIC ${sources})
      target_include_directories(pt2c_${name} PRIVATE ${include} ${arg_PRIVATE_INCLUDE})
      target_compile_definitions(pt2c_${name} PUBLIC ${arg_DEFINE})
      set_target_properties(pt2c_${name} PROPERTIES COMPILE_OPTIONS -w)
    else()
      add_library(pt2c_${name} INTERFACE)
    endif()
    file(GLOB licence ${root}/LICENSE* ${root}/COPYING ${root}/COPYING.MPL2)
    if(arg_LICENCE)
      set(licence ${root}/${arg_LICENCE})
    endif()
    list(GET licence 0 licence)
    set_property(GLOBAL PROPERTY pt2c_licence_of_${name} ${licence})
  endif()
  target_include_directories(pt2c_${name} SYSTEM INTERFACE "$<BUILD_INTERFACE:${include}>")
  add_library(pt2c::${name} ALIAS pt2c_${name})
endfunction()

find_package(Threads REQUIRED)
pt2c_dependency(simdjson PACKAGE simdjson TARGET simdjson::simdjson
  ARCHIVE s/simdjson/simdjson_3.12.3.orig.tar.gz
  SHA256 d0af071f2f4187d8b26b556e83ef832b634bd5feb4e2f537b9dabbd334d4e334
  INCLUDE include PRIVATE_INCLUDE src SOURCES src/simdjson.cpp)
pt2c_dependency(fmt PACKAGE fmt TARGET fmt::fmt
  ARCHIVE f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
  SHA256 7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17
  INCLUDE include SOURCES src/format.cc
  DEFINE FMT_CONSTEVAL=)  # Clang 21 rejects its checks of format strings at compile time.
pt2c_dependency(deflate HEADER libdeflate.h LIBRARY deflate
  ARCHIVE libd/libdeflate/libdeflate_1.23.orig.tar.gz
  SHA256 1ab18349b9fb0ce8a0ca4116bded725be7dcbfa709e19f6f983d99df1fb8b25f
  INCLUDE . SOURCES lib/crc32.c lib/deflate_decompress.c lib/utils.c lib/*/cpu_features.c
  DEFINE LIBDEFLATE_ASSEMBLER_DOES_NOT_SUPPORT_VPCLMULQDQ)  # Zig cannot compile that kernel.
pt2c_dependency(zlib PACKAGE ZLIB TARGET ZLIB::ZLIB
  ARCHIVE z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
  SHA256 60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb
  INCLUDE . SOURCES adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
pt2c_dependency(cli11 HEADER CLI/CLI.hpp
  ARCHIVE c/cli11/cli11_2.4.1+ds.orig.tar.xz
  SHA256 0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292
  INCLUDE include)
pt2c_dependency(protozero HEADER protozero/pbf_builder.hpp
  ARCHIVE p/protozero/protozero_1.8.1.orig.tar.gz
  SHA256 6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25
  INCLUDE include)
pt2c_dependency(flatbuffers HEADER flatbuffers/flatbuffer_builder.h
  ARCHIVE f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz
  SHA256 0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b
  INCLUDE include)
pt2c_dependency(eigen HEADER unsupported/Eigen/SpecialFunctions FOLDER eigen3
  ARCHIVE e/eigen3/eigen3_3.4.0.orig.tar.bz2
  SHA256 b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
  INCLUDE .)
pt2c_dependency(stb HEADER stb_image_resize.h FOLDER stb
  ARCHIVE libs/libstb/libstb_0.0~git20220908.8b5f1f3+ds.orig.tar.xz
  SHA256 6949c8ff9f86d982cff1b384f1301a731cbaf3b3fa4d1728c7b48a02386d31d8
  INCLUDE .)
# Its SHA-256, which is in the public domain, uses the processor's instructions on every platform.
pt2c_dependency(lzma_sdk
  ARCHIVE 7/7zip/7zip_25.01+dfsg.orig.tar.xz
  SHA256 077c424cd50001e2be8847892522bc83e807e0b9448af1b69512c03d769c88ef
  LICENCE DOC/7zC.txt INCLUDE C SOURCES C/Sha256.c C/Sha256Opt.c C/CpuArch.c)
if(PT2C_USE_MIMALLOC)
  pt2c_dependency(mimalloc PACKAGE mimalloc TARGET mimalloc
    ARCHIVE m/mimalloc/mimalloc_2.0.9+ds.orig.tar.xz
    SHA256 cbc9d207ff105ad1f0cb739c378076143a6452b8d0624309cea0abfb040e972b
    INCLUDE include SOURCES src/static.c)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()
