# What is installed besides the back ends, and the Debian package. The programs find the back ends
# in ../lib/mantissa from their own folder, so the whole tree can be moved.
set(here ${CMAKE_CURRENT_LIST_DIR})
install(TARGETS mantissa-cli RUNTIME DESTINATION bin)
install(FILES ${here}/mantissa-cli.1 DESTINATION share/man/man1)
install(FILES README.md LICENSE DESTINATION share/doc/mantissa)
install(DIRECTORY docs DESTINATION share/doc/mantissa)
if(TARGET mantissa)
  install(TARGETS mantissa RUNTIME DESTINATION bin)
  install(FILES ${here}/mantissa.1 DESTINATION share/man/man1)
  install(FILES ${here}/mantissa.desktop DESTINATION share/applications)
  install(FILES resources/mantissa.svg DESTINATION share/icons/hicolor/scalable/apps)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME mantissa)
set(CPACK_PACKAGE_CONTACT "The Mantissa project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "dataset-fashion-mnist, fonts-inter, fortunes, openssh-client")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Trains a small CNN or GAN in several floating-point precisions, and charts
loss stability, memory and speed side by side. It uses an NVIDIA GPU where
the CUDA libraries and cuDNN are installed, and otherwise the CPU.")
set(CPACK_MANTISSA_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${here}/dependencies.cmake)
include(CPack)
