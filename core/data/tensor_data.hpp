// Any tensors as data, from a safetensors file.
#pragma once

#include <filesystem>

#include "core/data/dataset.hpp"

namespace mantissa {

bool is_tensor_file(const std::filesystem::path& path);

/// It reads every value once, to check it. Throws `InputError`.
DataInfo describe_tensors(const std::filesystem::path& path, const Indexing& indexing);

}  // namespace mantissa
