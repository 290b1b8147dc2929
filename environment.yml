# Mantissa against conda-forge's newest libraries. In the activated environment:
#   cmake --preset conda
#   cmake --build build-conda && ctest --test-dir build-conda
name: mantissa
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - cmake
  - ninja
  - qt6-main
  - qt6-charts
  - libgl-devel
  - eigen
  - libboost-devel
  - cli11
  - nlohmann_json
  - fmt
  - zlib
  - libpng
  - libjpeg-turbo
  - libtiff
  - libwebp-base
  - libexif
  - libmagic
  - libzip
  - openssl
  - fast_float
  - gtest
  - gmock
  - benchmark
  - poppler
