# cmake --install, find_package(stowage), and the .deb.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stowage)
install(TARGETS stowage)
install(TARGETS stowage_api EXPORT stowage INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT stowage FILE stowage-config.cmake NAMESPACE stowage:: DESTINATION ${package_folder})
write_basic_package_version_file(stowage-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/stowage-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY include/stowage io/proto/stowage TYPE INCLUDE)
install(DIRECTORY deploy docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md LICENSE TYPE DOC)

# Installs what the program prints when it is given the further arguments.
function(stowage_install_output folder name)
  set(file ${PROJECT_BINARY_DIR}/${name})
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:stowage>]] ${arguments} OUTPUT_FILE [[${file}]]
    COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()
stowage_install_output(${CMAKE_INSTALL_MANDIR}/man1 stowage.1 man)
stowage_install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions stowage.bash completion bash)
stowage_install_output(${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _stowage completion zsh)
stowage_install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d stowage.fish completion fish)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stowage authors")
set(CPACK_PACKAGE_DESCRIPTION "The stowage program, its C++ library and its Protobuf schemas.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
