# find_package(pt2c) gives pt2c::pt2c. It is a static library, so its own libraries are linked too.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(simdjson)
find_dependency(fmt)
find_dependency(ZLIB)
find_dependency(PkgConfig)
pkg_check_modules(libdeflate QUIET IMPORTED_TARGET libdeflate)
if(NOT libdeflate_FOUND)
  set(pt2c_FOUND FALSE)
  set(pt2c_NOT_FOUND_MESSAGE "pt2c needs libdeflate. On Debian or Ubuntu: apt-get install libdeflate-dev")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/pt2cTargets.cmake)
