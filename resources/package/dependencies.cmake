# Runs when the package is made. CPack's own search would take in the CUDA module, and so make
# NVIDIA's libraries a need of every user.
set(scratch ${CPACK_MANTISSA_BUILD}/dependencies)
file(WRITE ${scratch}/debian/control "")
file(GLOB binaries ${CPACK_MANTISSA_BUILD}/bin/mantissa ${CPACK_MANTISSA_BUILD}/bin/mantissa-cli
                   ${CPACK_MANTISSA_BUILD}/lib/mantissa/cpu-*.so)
execute_process(COMMAND dpkg-shlibdeps -O ${binaries} WORKING_DIRECTORY ${scratch}
                OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")
if(EXISTS ${CPACK_MANTISSA_BUILD}/bin/mantissa)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins, fonts-dejavu-core")
endif()
