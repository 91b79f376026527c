# `cpack` writes a Debian package for each component of Install.cmake.

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL program library)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_PACKAGE_CONTACT "The pt2c maintainers" CACHE STRING "The packages' Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checker and compiler for exported PyTorch models")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME pt2c)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
  "pt2c lists what stands between a .pt2 archive and its target, and writes it\nfor ONNX, ExecuTorch or LiteRT. It needs neither Python nor libtorch.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libpt2c-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS "libdeflate-dev, libfmt-dev, libsimdjson-dev, zlib1g-dev")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION
  "The static library behind the pt2c command, its headers and its CMake package.")

include(CPack)
