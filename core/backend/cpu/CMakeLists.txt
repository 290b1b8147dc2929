# The CPU back end: one module for each instruction-set level, chosen at run time.
set(host_level baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceRuns)
  foreach(level_and_features "x86-64-v3;avx2;fma" "x86-64-v4;avx512dq;avx512vl")
    list(POP_FRONT level_and_features level first second)
    check_cxx_source_runs(
      "int main() { return !(__builtin_cpu_supports(\"${first}\") && __builtin_cpu_supports(\"${second}\")); }"
      MANTISSA_HOST_HAS_${first})
    if(MANTISSA_HOST_HAS_${first})
      set(host_level ${level})
    endif()
  endforeach()
endif()
set(MANTISSA_CPU_LEVELS ${host_level} CACHE STRING
    "CPU modules to build: all, or some of baseline, x86-64-v3 and x86-64-v4")
set(levels ${MANTISSA_CPU_LEVELS})
if(levels STREQUAL "all")
  set(levels baseline)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(APPEND levels x86-64-v3 x86-64-v4)
  endif()
endif()

# Not one unit: what GCC inlines decides where it fuses multiplies and adds, and so the bits.
file(GLOB kernels CONFIGURE_DEPENDS *.cpp)
foreach(level IN LISTS levels)
  set(module cpu-${level})
  add_backend_module(${module} ${kernels})
  target_link_libraries(${module} PRIVATE Eigen3::Eigen Threads::Threads)
  # Neither math flag changes a result; they let loops with sqrt or a comparison vectorise.
  target_compile_options(${module} PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
  if(NOT level STREQUAL "baseline")
    target_compile_options(${module} PRIVATE -march=${level})
  endif()
  # GCC 12 takes the undefined halves of AVX-512 registers in its own headers for mistakes.
  if(level STREQUAL "x86-64-v4" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${module} PRIVATE -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
  # Eigen keeps vector types in templates, which drops only their alignment's attribute.
  target_compile_options(${module} PRIVATE -Wno-ignored-attributes)
  target_compile_definitions(${module} PRIVATE
    MANTISSA_CPU_LEVEL="${level}" MANTISSA_EIGEN_VERSION="${Eigen3_VERSION}")
  add_dependencies(mantissa_core ${module})
  install(TARGETS ${module} LIBRARY DESTINATION lib/mantissa)
endforeach()
