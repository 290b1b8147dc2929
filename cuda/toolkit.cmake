# Looks for the CUDA Toolkit and cuDNN. Sets MANTISSA_CUDA_MISSING to what is lacking, if anything.
set(MANTISSA_CUDA_MISSING "")
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH ${CUDAToolkit_ROOT} PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  set(MANTISSA_CUDA_MISSING "the CUDA Toolkit (nvcc)")
  return()
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" nvcc_banner "${nvcc_banner}")
set(nvcc_version "${CMAKE_MATCH_1}")
if(NOT nvcc_version VERSION_GREATER_EQUAL 12.0)
  set(MANTISSA_CUDA_MISSING "CUDA 12 or later (${CMAKE_CUDA_COMPILER} is older)")
  unset(CMAKE_CUDA_COMPILER CACHE)  # So that a newer one is found once it is installed.
  return()
endif()

# pip's cuDNN has no unversioned library, and lies in site-packages/nvidia/cudnn.
get_filename_component(toolkit ${CMAKE_CUDA_COMPILER}/../.. ABSOLUTE)
set(CUDNN_ROOT "$ENV{CUDNN_ROOT}" CACHE PATH "A folder with cuDNN 9's include/ and lib/")
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDNN_ROOT} ${toolkit} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY libcudnn.so.9 HINTS ${CUDNN_ROOT} ${toolkit} PATH_SUFFIXES lib lib64)
if(NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY)
  set(MANTISSA_CUDA_MISSING "cuDNN 9")
  return()
endif()

# Code for 80 serves 86 and 89 too. The newest also gets PTX, for cards that come later.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(nvcc_version VERSION_GREATER_EQUAL 13.0)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
  elseif(nvcc_version VERSION_GREATER_EQUAL 12.8)
    set(CMAKE_CUDA_ARCHITECTURES 60-real 70-real 80-real 90-real 100-real 120)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 60-real 70-real 80-real 90)
  endif()
endif()
