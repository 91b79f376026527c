# A toolchain for any platform of a release: Zig's Clang, with its own C and C++ libraries.
# ZIG is the path of `zig`, and ZIG_TARGET a target of it, such as aarch64-macos.11.0.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ZIG_TARGET)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${ZIG_TARGET})
if(ZIG_TARGET MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_RC_COMPILER ${ZIG})
elseif(ZIG_TARGET MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_INSTALL_NAME_TOOL ${ZIG})  # CMake wants one, and nothing here calls it.
else()
  set(CMAKE_SYSTEM_NAME Linux)
  # The first for this processor, whose version the oldest functions bear.
  set(FIRST_GLIBC 2.17)
  if(ZIG_TARGET MATCHES x86_64)
    set(FIRST_GLIBC 2.2.5)
  endif()
endif()

set(CMAKE_C_COMPILER ${ZIG} cc -target ${ZIG_TARGET})
set(CMAKE_CXX_COMPILER ${ZIG} c++ -target ${ZIG_TARGET})
set(CMAKE_CXX_COMPILER_LAUNCHER "")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/ZigArchiver.cmake)
set(CMAKE_C_FLAGS_INIT -g0)
set(CMAKE_CXX_FLAGS_INIT -g0)
set(CMAKE_EXE_LINKER_FLAGS_INIT -s)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -s)
