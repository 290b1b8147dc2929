// What cuDNN's descriptors were given. The callers hold one lock.
#pragma once

#include <cudnn.h>

#include <algorithm>
#include <bit>
#include <map>

#include "tests/cuda/stand_in/stored_values.hpp"

namespace mantissa::stand_in {

using Raw = cudnnBackendDescriptor_t;
using Name = cudnnBackendAttributeName_t;
using Type = cudnnBackendAttributeType_t;

/// Every value is widened to 64 bits.
inline std::map<Raw, std::map<Name, std::vector<std::int64_t>>>& given() {
  static std::map<Raw, std::map<Name, std::vector<std::int64_t>>> attributes;
  return attributes;
}

inline void forget(Raw descriptor) {
  given().erase(descriptor);
}

inline void remember(Raw descriptor, Name name, Type type, std::int64_t count, const void* values) {
  std::size_t size = 4;  // A float or an enumeration.
  if (type == CUDNN_TYPE_BOOLEAN) size = sizeof(bool);
  if (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_HANDLE ||
      type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
    size = 8;
  std::vector<std::int64_t>& kept = given()[descriptor][name];
  kept.assign(count, 0);
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(&kept[i], static_cast<const std::byte*>(values) + i * size, size);
  }
}

inline bool is_given(Raw descriptor, Name name) {
  return given()[descriptor].contains(name);
}

inline const std::vector<std::int64_t>& numbers(Raw descriptor, Name name) {
  return given().at(descriptor).at(name);
}

template <class Pointer = Raw>
Pointer pointer(Raw descriptor, Name name, std::size_t place = 0) {
  return std::bit_cast<Pointer>(numbers(descriptor, name).at(place));
}

inline DType type_of(Raw tensor) {
  static const std::map<std::int64_t, DType> types{
      {CUDNN_DATA_DOUBLE, DType::F64}, {CUDNN_DATA_FLOAT, DType::F32},
      {CUDNN_DATA_HALF, DType::F16},   {CUDNN_DATA_BFLOAT16, DType::BF16},
      {CUDNN_DATA_INT32, DType::I32},  {CUDNN_DATA_BOOLEAN, DType::U8}};
  return types.at(numbers(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE)[0]);
}

inline void* address_of(Raw tensor, Raw pack) {
  const auto& ids = numbers(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto id =
      std::find(ids.begin(), ids.end(), numbers(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]);
  return pointer<void*>(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, id - ids.begin());
}

}  // namespace mantissa::stand_in
