# What `cmake --install` installs. The component `program` is the command with its man page and
# completions, and `library` is what find_package(pt2c) finds.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS pt2c COMPONENT program)

# Installs what `pt2c ARGN` prints, as `path` below the data folder.
function(pt2c_install_printed path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  add_custom_command(OUTPUT ${file} COMMAND pt2c ${ARGN} > ${file} DEPENDS pt2c)
  target_sources(pt2c_printed PRIVATE ${file})
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${folder} COMPONENT program)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
add_custom_target(pt2c_printed ALL)
pt2c_install_printed(man/man1/pt2c.1 manual)
pt2c_install_printed(bash-completion/completions/pt2c completion bash)
pt2c_install_printed(zsh/site-functions/_pt2c completion zsh)
pt2c_install_printed(fish/vendor_completions.d/pt2c.fish completion fish)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pt2c)
set_target_properties(pt2c_library PROPERTIES EXPORT_NAME pt2c)
install(TARGETS pt2c_library ${dependency_targets} EXPORT pt2cTargets
  ARCHIVE COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pt2c TYPE INCLUDE COMPONENT library)
install(EXPORT pt2cTargets NAMESPACE pt2c:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(pt2cConfigVersion.cmake COMPATIBILITY SameMajorVersion)
foreach(name IN LISTS library_dependencies)
  get_property(package GLOBAL PROPERTY pt2c_package_of_${name})
  list(APPEND system_packages ${package})
endforeach()
configure_file(cmake/pt2cConfig.cmake.in pt2cConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pt2cConfig.cmake ${PROJECT_BINARY_DIR}/pt2cConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT library)

install(FILES LICENSE RENAME copyright
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/pt2c COMPONENT program)
install(FILES LICENSE RENAME copyright
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libpt2c-dev COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Debian.cmake)
endif()
