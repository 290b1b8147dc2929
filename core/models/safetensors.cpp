#include "core/models/safetensors.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

#include "core/base/error.hpp"

namespace mantissa {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// The engine has no such type: PyTorch counts batches in it.
constexpr std::string_view long_integer = "I64";
constexpr Index length_bytes = sizeof(std::uint64_t);

using TypeName = std::pair<DType, std::string_view>;
constexpr std::array type_names{TypeName{DType::F64, "F64"}, TypeName{DType::F32, "F32"},
                                TypeName{DType::F16, "F16"}, TypeName{DType::BF16, "BF16"},
                                TypeName{DType::I32, "I32"}, TypeName{DType::U8, "U8"},
                                TypeName{DType::U8, "BOOL"}};

const TypeName* find_type(std::string_view name) {
  const auto* found = std::find_if(type_names.begin(), type_names.end(),
                                   [&](const TypeName& entry) { return entry.second == name; });
  return found == type_names.end() ? nullptr : found;
}

/// Zero for an unknown type.
Index element_bytes(std::string_view type) {
  if (type == long_integer) return sizeof(std::int64_t);
  if (type == "I16" || type == "I8") return type == "I8" ? 1 : 2;
  const TypeName* known = find_type(type);
  return known == nullptr ? 0 : size_of(known->first);
}

/// In double, so that a false header cannot overflow it.
double bytes_of(const SavedTensor& tensor) {
  auto bytes = static_cast<double>(element_bytes(tensor.type));
  for (const Index extent : tensor.shape) {
    bytes *= extent < 0 ? std::nan("") : static_cast<double>(extent);
  }
  return bytes;
}

}  // namespace

std::string safetensors_type(DType type) {
  const auto* found = std::find_if(type_names.begin(), type_names.end(),
                                   [&](const TypeName& entry) { return entry.first == type; });
  return std::string(found->second);
}

SafetensorsReader::SafetensorsReader(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  std::string reason = file_ ? "" : system_reason();
  std::error_code error;
  const auto file_bytes = static_cast<Index>(std::filesystem::file_size(path_, error));
  if (error) reason = error.message();
  if (!reason.empty()) {
    throw InputError(fmt::format("Cannot read the weights {}: {}. Name a .safetensors file.",
                                 path_.string(), reason));
  }
  try {
    read_header(file_bytes);
  } catch (const nlohmann::json::exception&) {
    reject("has a damaged header");
  }
}

void SafetensorsReader::read_header(Index file_bytes) {
  constexpr Index max_header_bytes = 100'000'000;  // the format's own limit
  Index header_bytes = 0;
  file_.read(reinterpret_cast<char*>(&header_bytes), length_bytes);
  if (!file_) reject("is truncated: it ends before its header");
  if (header_bytes <= 0 || header_bytes > max_header_bytes) {
    throw InputError(fmt::format(
        "{} is not a safetensors file. Save PyTorch weights, or any dict of tensors, with "
        "safetensors.torch.save_file(model.state_dict(), path).",
        path_.string()));
  }
  const Index data_start = length_bytes + header_bytes;
  if (data_start > file_bytes) reject("is truncated: it ends inside its header");
  std::string text(header_bytes, ' ');
  file_.read(text.data(), header_bytes);

  const auto header = nlohmann::json::parse(text);
  if (!header.is_object()) reject("has a damaged header");
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    SavedTensor tensor{name, entry.at("dtype"), entry.at("shape")};
    const std::array<Index, 2> offsets = entry.at("data_offsets");
    if (element_bytes(tensor.type) == 0) {
      throw InputError(fmt::format("In {}, \"{}\" has the type {}. Use F64, F32, F16 or BF16.",
                                   path_.string(), name, tensor.type));
    }
    if (offsets[0] < 0 || offsets[1] < offsets[0] ||
        static_cast<double>(offsets[1] - offsets[0]) != bytes_of(tensor)) {
      reject(fmt::format("is damaged: the size of \"{}\" does not fit its shape", name));
    }
    if (offsets[1] > file_bytes - data_start) {
      reject(fmt::format("is truncated: it ends before the values of \"{}\" do", name));
    }
    offsets_[name] = data_start + offsets[0];
    tensors_.push_back(std::move(tensor));
  }
}

const SavedTensor* SafetensorsReader::find(const std::string& name) const {
  const auto found = std::find_if(tensors_.begin(), tensors_.end(),
                                  [&](const SavedTensor& tensor) { return tensor.name == name; });
  return found == tensors_.end() ? nullptr : &*found;
}

std::vector<std::byte> SafetensorsReader::read_stored(const SavedTensor& tensor, Range elements) {
  const Index element = element_bytes(tensor.type);
  std::vector<std::byte> stored(elements.size() * element);
  file_.seekg(offsets_.at(tensor.name) + elements.begin * element);
  file_.read(reinterpret_cast<char*>(stored.data()), std::ssize(stored));
  if (!file_) reject("changed while it was being read");
  return stored;
}

void SafetensorsReader::read(const SavedTensor& tensor, Index first, std::span<double> values) {
  const std::vector<std::byte> stored = read_stored(tensor, {first, first + std::ssize(values)});
  if (const TypeName* type = find_type(tensor.type)) {
    decode(type->first, stored.data(), values);
    return;
  }
  const Index element = std::max<Index>(1, element_bytes(tensor.type));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::int64_t count = 0;
    // Into the upper bytes, so that the shift extends the sign.
    std::memcpy(reinterpret_cast<std::byte*>(&count + 1) - element, &stored[i * element], element);
    values[i] = static_cast<double>(count >> (64 - 8 * element));
  }
}

void SafetensorsReader::reject(const std::string& fault) const {
  throw InputError(fmt::format("{} {}. Save or copy it again.", path_.string(), fault));
}

SafetensorsWriter::SafetensorsWriter(const std::filesystem::path& path,
                                     std::span<const SavedTensor> tensors)
    : file_(path) {
  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  Index offset = 0;
  for (const SavedTensor& tensor : tensors) {
    const Index end = offset + static_cast<Index>(bytes_of(tensor));
    header[tensor.name] = {
        {"dtype", tensor.type}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  const Index header_bytes = round_up(std::ssize(text), length_bytes);
  text.resize(header_bytes, ' ');
  file_.write({reinterpret_cast<const char*>(&header_bytes), length_bytes});
  file_.write(text);
}

void SafetensorsWriter::append(const SavedTensor& tensor, std::span<const double> values) {
  std::string stored(values.size() * element_bytes(tensor.type), '\0');
  if (const TypeName* type = find_type(tensor.type)) {
    encode(type->first, values, reinterpret_cast<std::byte*>(stored.data()));
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto count = static_cast<std::int64_t>(values[i]);
      std::memcpy(&stored[i * sizeof count], &count, sizeof count);
    }
  }
  file_.write(stored);
}

}  // namespace mantissa
